export function AlertsPage() {
  return (
    <div className="page">
      <h1>Alerts</h1>
    </div>
  );
}
