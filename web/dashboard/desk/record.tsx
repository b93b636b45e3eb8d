// A record that is no player's, such as a guild's.

import { load, nullIfAbsent } from "../api.js";
import { capitalized } from "../format.js";
import { ActionButton } from "./action.js";
import { GiftDialog, UnansweredGift } from "./gift.js";
import { History } from "./history.js";
import { Card, Title } from "./layout.js";
import { MailFor } from "./mail.js";
import { isolated, plainName, useName } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import type { SavedRecord } from "./schema.js";
import { OwnedTables } from "./tables.js";
import { Fields } from "./value.js";

export function RecordPage({ id }: { id: string }) {
  const named = useName(id);
  const title = named?.name || (named ? capitalized(plainName(named.kind)) : `Record ${id}`);
  // A record that has never changed a field of its own is not in the store, and may have a history all the same.
  const resource = useResource(id, () => load<SavedRecord>(`records/${encodeURIComponent(id)}`).catch(nullIfAbsent));
  return (
    <>
      <Title text={title}>{named?.name && <span class="badge">{plainName(named.kind)}</span>}</Title>
      <Loaded resource={resource}>
        {(record) => (
          <>
            <div class="line">
              <span class="faint">Record {id}</span>
              <p class="toolbar"><ActionButton label="Send a gift"><GiftDialog to={id} name={isolated(title)} /></ActionButton></p>
            </div>
            <UnansweredGift to={id} name={isolated(title)} />
            <div class="columns">
              <div>
                <Card title="Durable fields">{record ? <Fields of={record.fields} /> : <p class="faint">The store has no fields for this id.</p>}</Card>
                <OwnedTables owner={id} />
              </div>
              <div>
                {/^\d+$/.test(id) && <MailFor id={id} />}
                <History id={id} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
