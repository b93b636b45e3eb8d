import { capitalized } from "../format.js";
import { Prose } from "../widgets.js";

/** The master's messages start in lower case, and have no full stop. */
export const sentence = (text: string): string => capitalized(text.endsWith(".") ? text : `${text}.`);

/** What has gone wrong, beside where it was asked for. */
export const Problem = ({ text }: { text?: string }) => (text ? <p class="note" role="alert"><Prose text={text} /></p> : null);
