/**
 * A rolldown plugin. `string-width` makes an `Intl.Segmenter` as it loads, which takes a tenth of a short run's time,
 * and most runs never measure a string.
 */
export function lazySegmenters() {
  return {
    name: "lazy-segmenters",
    transform: {
      filter: { id: /node_modules.string-width/ },
      handler: (code) =>
        code.replace(
          "new Intl.Segmenter()",
          "{ segment(text) { return (this.real ??= new Intl.Segmenter()).segment(text); } }",
        ),
    },
  };
}
