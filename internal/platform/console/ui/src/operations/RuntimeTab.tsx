export function RuntimeTab({ name }: { name: string }) {
  return <p>{name}</p>;
}
