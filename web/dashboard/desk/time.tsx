import { now } from "../clock.js";
import { span } from "../format.js";

const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const undated = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

export const timeText = (ms: number): string => dated.format(ms);

/** A moment, in the reader's own time zone. */
export const Time = ({ ms }: { ms: number }) => <time dateTime={new Date(ms).toISOString()}>{timeText(ms)}</time>;

export const TimeOfDay = ({ ms }: { ms: number }) => <time dateTime={new Date(ms).toISOString()} title={timeText(ms)}>{undated.format(ms)}</time>;

export function TimeAhead({ seconds }: { seconds: number }) {
  return <><Time ms={seconds * 1000} /> (in {span(seconds - now.value / 1000)})</>;
}
