// All that is known of one player.

import { nullIfAbsent, send } from "../api.js";
import { capitalized } from "../format.js";
import { sentence } from "../panels/problem.js";
import { linkToEntity, spaces } from "../state.js";
import { Facts } from "../widgets.js";
import { ActionButton } from "./action.js";
import { GiftDialog, UnansweredGift } from "./gift.js";
import { History } from "./history.js";
import { Card, Title } from "./layout.js";
import { MailFor } from "./mail.js";
import { nameOf, PersonLink, RecordLink } from "./names.js";
import { BanDialog, KickDialog, LiftBanDialog, LiftMuteDialog, MoveDialog, MuteDialog, RenameDialog } from "./player-actions.js";
import { ReportsAbout } from "./reports.js";
import { Loaded, useResource } from "./resource.js";
import type { Account, Player, RowPage, Sanction } from "./schema.js";
import { OwnedTables } from "./tables.js";
import { TimeAhead } from "./time.js";
import { Fields } from "./value.js";

const ORIGINS: Record<Account["origin"], string> = { password: "a password", guest: "a guest's secret", jwt: "the studio's own token" };

const isInWorld = ({ body }: Player): boolean => body !== null && body.node !== null;

/** The guild's id. It is null too if the game has no guilds. */
async function guildOf(player: number): Promise<string | null> {
  const members = await send<RowPage>("POST", "tables/social_guild_member/query", { index: "player", equal: [player] }).catch(nullIfAbsent);
  return members?.rows[0]?.owner ?? null;
}

function Guild({ player }: { player: number }) {
  const guild = useResource(`guild of ${player}`, () => guildOf(player));
  if (!guild.answer) return <span class="faint">not known yet</span>;
  return guild.answer.value ? <RecordLink id={guild.answer.value} /> : <span class="faint">none</span>;
}

const isDeleted = ({ id, account }: Player): boolean => account !== null && !account.characters.some((character) => character.id === id);

function Actions({ player }: { player: Player }) {
  const { account } = player;
  return (
    <p class="toolbar" role="group" aria-label="Actions">
      <ActionButton label="Kick"><KickDialog player={player} /></ActionButton>
      <ActionButton label="Mute"><MuteDialog player={player} /></ActionButton>
      {account && <ActionButton label="Ban"><BanDialog player={player} account={account} /></ActionButton>}
      {account && !isDeleted(player) && <ActionButton label="Rename"><RenameDialog player={player} /></ActionButton>}
      <ActionButton label="Move"><MoveDialog player={player} /></ActionButton>
      <ActionButton label="Send a gift"><GiftDialog to={String(player.id)} name={nameOf(player)} /></ActionButton>
    </p>
  );
}

function Terms({ what, sanction: { reason, until } }: { what: string; sanction: Sanction }) {
  return <span><b>{what}</b> {until === null ? "for good" : <>until <TimeAhead seconds={until} /></>}{reason && <>: <bdi class="text">{reason}</bdi></>}</span>;
}

function Sanctions({ player }: { player: Player }) {
  const { account, mute } = player;
  return (
    <>
      {account?.ban && (
        <p class="notice bad">
          <Terms what="Banned" sanction={account.ban} />
          <ActionButton label="Lift the ban"><LiftBanDialog player={player} account={account} /></ActionButton>
        </p>
      )}
      {mute && (
        <p class="notice warn">
          <Terms what="Muted" sanction={mute} />
          <ActionButton label="Lift the mute"><LiftMuteDialog player={player} /></ActionButton>
        </p>
      )}
    </>
  );
}

function Place({ player }: { player: Player }) {
  const position = player.body?.position;
  if (player.body_error) return <span class="warn">Not known. {sentence(player.body_error)}</span>;
  if (!position) return <span class="faint">{isInWorld(player) ? "between two nodes" : "nowhere yet"}</span>;
  const space = spaces.value.find(({ id }) => id === position.space)?.name ?? `space ${position.space}`;
  const place = `${capitalized(space)} at ${Math.round(position.x)}, ${Math.round(position.y)}`;
  return isInWorld(player) ? <>{place} · <a href={linkToEntity(player.id)}>Show on the map</a></> : <>{place}</>;
}

function Character({ player }: { player: Player }) {
  const formerNames = player.former_names.map((name, index) => <li key={index}><bdi>{name}</bdi></li>);
  return (
    <Card title="Character">
      <Facts
        of={[
          ["Id", player.id],
          [isInWorld(player) || player.body_error ? "Where" : "Last saved", <Place player={player} />],
          ["Guild", <Guild player={player.id} />],
          ["Former names", formerNames.length > 0 ? <ul>{formerNames}</ul> : null],
        ]}
      />
    </Card>
  );
}

function AccountCard({ player: { id, account } }: { player: Player }) {
  if (!account) return <Card title="Account"><p class="faint">None here: they enter by the studio's own tickets. Ban or rename them where they get those.</p></Card>;
  const characters = account.characters.map((character) => <li key={character.id}>{character.id === id ? <bdi>{character.name}</bdi> : <PersonLink person={character} />}</li>);
  return (
    <Card title="Account">
      <Facts
        of={[
          ["Name", <bdi>{account.name}</bdi>],
          ["Id", account.id],
          ["Signs in with", ORIGINS[account.origin]],
          ["Game master", account.game_master ? "yes" : null],
          ["Characters", <ul>{characters}</ul>],
        ]}
      />
    </Card>
  );
}

function Presence({ player }: { player: Player }) {
  if (isDeleted(player)) return <span class="status faint">Deleted by its player</span>;
  if (player.body_error) return null;
  return isInWorld(player) ? <span class="status good">In the world</span> : <span class="status faint">Not in the world</span>;
}

export function PlayerPage({ id }: { id: string }) {
  const resource = useResource<Player>(`players/${encodeURIComponent(id)}`);
  const known = resource.answer?.value;
  return (
    <>
      <Title text={known?.name || `Player ${id}`} />
      <Loaded resource={resource}>
        {(player) => (
          <>
            <div class="line"><Presence player={player} /><Actions player={player} /></div>
            <Sanctions player={player} />
            <UnansweredGift to={String(player.id)} name={nameOf(player)} />
            <div class="columns">
              <div>
                <Character player={player} />
                <AccountCard player={player} />
                <Card title="Durable fields"><Fields of={player.record?.fields ?? {}} /></Card>
                <OwnedTables owner={id} />
              </div>
              <div>
                <MailFor id={id} />
                <ReportsAbout player={player.id} />
                <History id={String(player.id)} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
