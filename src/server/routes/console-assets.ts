/** Put here by the build, so that the one Worker serves them wherever it runs. JSON, as one string is the quickest to skim. */
declare const CONSOLE_ASSETS: string;

export const ASSETS = JSON.parse(CONSOLE_ASSETS) as Readonly<Record<string, string>>;
