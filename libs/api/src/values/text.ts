export function utf8Length(text: string): number {
  let bytes = text.length;
  for (let index = text.search(/[^\0-\x7f]|$/); index < text.length; index++) {
    const unit = text.charCodeAt(index);
    const isSurrogate = unit >= 0xd800 && unit <= 0xdfff;
    if (unit >= 0x80) bytes += unit < 0x800 || isSurrogate ? 1 : 2;
  }
  return bytes;
}

/** Orders by UTF-8 bytes. `<` compares UTF-16 units, which disagree above U+FFFF. */
export function compareBytewise(left: string, right: string): number {
  let index = 0;
  while (index < left.length && left[index] === right[index]) index++;
  return (left.codePointAt(index) ?? -1) - (right.codePointAt(index) ?? -1);
}
