/** An item in quotes, or else what comes before the next comma. */
const items = /\s*(?:"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+))/g;

/** Reads items that are separated by commas. As in CSV, one in quotes may hold commas, spaces and doubled quotes. */
export function readList(text: string): string[] {
  return [...text.matchAll(items)].map(([, quoted, bare = ""]) => quoted?.replaceAll('""', '"') ?? bare.trim()).filter(Boolean);
}

export function writeList(list: string[]): string {
  return list.map((item) => (/[,"]|^\s|\s$/.test(item) ? `"${item.replaceAll('"', '""')}"` : item)).join(", ");
}
