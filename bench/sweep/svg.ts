type Attributes = Record<string, string | number>;

/** `content` is markup. Numbers are rounded, which keeps the file short. */
export function element(name: string, attributes: Attributes, content = ""): string {
  const listed = Object.entries(attributes)
    .map(([key, value]) => ` ${key}="${typeof value === "number" ? Number(value.toFixed(1)) : value}"`)
    .join("");
  return content ? `<${name}${listed}>${content}</${name}>` : `<${name}${listed}/>`;
}

export function text(x: number, y: number, words: string, classes = ""): string {
  const escaped = words.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return element("text", classes ? { x, y, class: classes } : { x, y }, escaped);
}

export function group(x: number, y: number, children: string[]): string {
  return element("g", { transform: `translate(${x} ${y})` }, `\n${children.join("\n")}\n`);
}
