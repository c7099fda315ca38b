/** The part of picomatch that glob.ts uses. The package ships no types. */
declare module "picomatch" {
  export default function picomatch(
    pattern: string,
    options: { dot: boolean; noextglob: boolean; nonegate: boolean; posix: boolean; windows: boolean },
  ): (name: string) => boolean;
}
