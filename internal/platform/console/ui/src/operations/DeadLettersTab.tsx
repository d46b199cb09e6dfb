export function DeadLettersTab({ name }: { name: string }) {
  return <p>{name}</p>;
}
