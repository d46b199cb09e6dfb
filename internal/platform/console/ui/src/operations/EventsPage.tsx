export function EventsPage() {
  return (
    <div className="page">
      <h1>Events</h1>
    </div>
  );
}
