declare const NICEEVAL_VERSION: string;

/** Set by the build, from package.json. */
export const VERSION: string = NICEEVAL_VERSION;
