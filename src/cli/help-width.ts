/**
 * The bundle gives yargs this in place of `string-width`, whose emoji tables take a fifth of a short run's time to
 * load. yargs measures only our help, which has no colours and no wide characters.
 */
export default function helpWidth(text: string): number {
  return text.length;
}
