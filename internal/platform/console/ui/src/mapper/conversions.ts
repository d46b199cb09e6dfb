/** Each conversion, and what it does. */
export const conversions = new Map([
  ["NONE", "Copies the value exactly."],
  ["TO_STRING", "A scalar's text, or compact JSON."],
  ["TO_INTEGER", "32 bits. A fraction is cut toward zero."],
  ["TO_LONG", "64 bits. A fraction is cut toward zero."],
  ["TO_DOUBLE", "From a number or a numeric string."],
  ["TO_BOOLEAN", "From true, false, yes, no, 1 or 0."],
  ["TO_TIMESTAMP", "Writes RFC 3339, in UTC."],
  ["TO_UPPER", "Upper case, by Unicode's rules."],
  ["TO_LOWER", "Lower case, by Unicode's rules."],
  ["MASK", "Stars all but the first and last character."],
  ["FLATTEN", "Puts an object's members under the destination, or at the root if that is empty."],
]);

export const formats = ["epoch_seconds", "epoch_millis", "dd/MM/yyyy", "MM/dd/yyyy", "yyyy-MM-dd HH:mm:ss"];
