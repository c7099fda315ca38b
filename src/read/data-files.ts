import { basename, extname } from "node:path";
import { withoutQuery } from "../../io/addresses.ts";
import { INPUT_FORMATS, type InputFormatName } from "./input-formats.ts";

export const INPUT_FORMAT_NAMES = Object.keys(INPUT_FORMATS) as InputFormatName[];

const DOCUMENT =
  /^(readme|licen[cs]e|notice|changelog|copying|makefile)(\.(txt|md|rst))?$|\.(md|rst|pdf|html?)$/i;
/** Data that cannot be read, or only by its content. To pass over it would be to miss rows. */
const OTHER_DATA = /\.(gz|zst|bz2|xz|lz4|lzo|snappy|deflate|br|orc|avro)$/i;

export function formatByExtension(path: string): InputFormatName | undefined {
  const extension = extname(
    withoutQuery(path)
      .toLowerCase()
      .replace(/\.(gz|zst)$/, ""),
  );
  return INPUT_FORMAT_NAMES.find((name) => INPUT_FORMATS[name].extensions.includes(extension));
}

function isDelimited(format: InputFormatName | undefined): boolean {
  return format === "csv" || format === "tsv";
}

/** Of all the files in a folder, those that hold its rows. With a format, those of other formats do not. */
export function dataFilesAmong(paths: readonly string[], format: InputFormatName | undefined): string[] {
  const files = paths.filter((path) => !DOCUMENT.test(basename(path)));
  const isNote = (path: string): boolean => /\.txt$/i.test(path);
  const isKnown = (path: string): boolean => {
    const own = formatByExtension(path);
    return (
      own !== undefined &&
      (format === undefined || own === format || (isDelimited(own) && isDelimited(format)))
    );
  };
  // Where no extension tells, as in a folder of logs, the format or the content does.
  if (!files.some(isKnown)) return files;
  const takesNotes =
    !files.some(isNote) || files.every((path) => isDelimited(formatByExtension(path)) || !isKnown(path));
  const mayBeData = (path: string): boolean =>
    extname(path) === "" || (OTHER_DATA.test(path) && formatByExtension(path) === undefined);
  return files.filter((path) => (isKnown(path) && (takesNotes || !isNote(path))) || mayBeData(path));
}
