// A guild's ranks, which its leader can edit.

import type { Guild, Rank, Right } from "worldmesh";

import { make } from "../dom.js";
import type { Context } from "./panel.js";
import { amountIn, amountInput, box, checkbox, detail, entry, hint, labelled, list, type Part, submit, textIn, textInput } from "./widgets.js";
import { capitalized, counted, moneyName, moneyText } from "./words.js";

const RIGHTS: Record<Right, string> = {
  Chat: "Speak",
  Deposit: "Deposit",
  ReadLog: "Read the log",
  Invite: "Invite",
  Kick: "Kick",
  Promote: "Promote",
  EditNotice: "Edit the notice",
};
const LEADER_RIGHTS = "The leader has every right, and no limit.";
const MIN_RANKS = 2;

export function drawRanks(context: Context, guild: Guild): Part[] {
  const { social: { guilds }, feedback } = context;
  if (guilds.ownRank !== 0) return [list(guild.ranks.map(drawSummary), "")];
  const add = (data: FormData): Promise<void> =>
    guilds.editRank(guild.ranks.length, { name: textIn(data, "name"), rights: ["Chat"], dailyMoney: 0, dailyItems: 0 });
  return [
    ...guild.ranks.map((rank, place) => drawEditor(context, rank, place)),
    feedback.form("add", add, [textInput("name", "Name of a new lowest rank", { required: true }), submit("Add rank", "")], { className: "row" }),
    guild.ranks.length > MIN_RANKS && box("controls", feedback.button("Remove the lowest rank", () => guilds.removeRank())),
  ];
}

function drawSummary({ name, rights, dailyMoney, dailyItems }: Rank, place: number): HTMLElement {
  const allowed = rights.map((right) => RIGHTS[right] ?? right).join(", ") || "No rights";
  const limits = `Withdraws up to ${moneyText(dailyMoney)} and ${counted(dailyItems, "item")} a day`;
  return entry(place, [make("bdi", "", name), detail(place === 0 ? LEADER_RIGHTS : allowed), place > 0 && detail(limits)]);
}

function drawEditor({ social, feedback }: Context, rank: Rank, place: number): HTMLElement {
  const save = (data: FormData): Promise<void> => {
    const name = textIn(data, "name");
    if (place === 0) return social.guilds.editRank(place, { ...rank, name });
    const limits = { dailyMoney: amountIn(data, "money") ?? 0, dailyItems: amountIn(data, "items") ?? 0 };
    return social.guilds.editRank(place, { name, rights: data.getAll("right") as Right[], ...limits });
  };
  const name = labelled(`Rank ${place + 1}`, textInput("name", "", { required: true, defaultValue: rank.name }));
  const rights = Object.entries(RIGHTS).map(([right, label]) => checkbox("right", right, label, rank.rights.includes(right as Right)));
  const limits = box(
    "row",
    labelled(`${capitalized(moneyName())} from the bank a day`, amountInput("money", "", { defaultValue: String(rank.dailyMoney) })),
    labelled("Items from the bank a day", amountInput("items", "", { defaultValue: String(rank.dailyItems) })),
  );
  const settings = place === 0 ? [hint(LEADER_RIGHTS)] : [box("checks", ...rights), limits];
  return feedback.form(`rank ${place}`, save, [box("row", name, submit("Save", "")), ...settings], { className: "card", done: "Rank saved." });
}
