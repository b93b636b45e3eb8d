// Who may sign in, and in what role.

import { send } from "../api.js";
import { capitalized } from "../format.js";
import { Field, textOf } from "../panels/dialog.js";
import type { StaffRole } from "../schema.js";
import { author, ROLES, roleTitle } from "../session.js";
import { Facts } from "../widgets.js";
import { ActionButton, ActionDialog } from "./action.js";
import { Card, Title } from "./layout.js";
import { isolated } from "./names.js";
import { Loaded, useResource } from "./resource.js";
import type { StaffMember } from "./schema.js";

const MIN_PASSWORD_CHARS = 8;
const RIGHTS: Record<StaffRole, string> = {
  viewer: "Reads everything but the staff and their log.",
  game_master: "Also acts on players, reports and mail, and broadcasts.",
  operator: "Also steers the cluster, and changes the staff.",
};

interface Props {
  member: StaffMember;
}

const routeOf = ({ name }: StaffMember): string => `staff/${encodeURIComponent(name)}`;

const isSelf = ({ name }: StaffMember): boolean => name === author.value?.name;

function RoleField({ role }: { role: StaffRole }) {
  return (
    <Field label="Role">
      <select name="role">
        {ROLES.map((option) => <option key={option} value={option} selected={option === role}>{capitalized(roleTitle(option))}</option>)}
      </select>
    </Field>
  );
}

function PasswordField() {
  return (
    <Field label="Password" hint={`At least ${MIN_PASSWORD_CHARS} characters.`}>
      <input name="password" type="password" autocomplete="new-password" minLength={MIN_PASSWORD_CHARS} required />
    </Field>
  );
}

function AddDialog() {
  const add = async (form: FormData) => {
    const { name } = await send<StaffMember>("POST", "staff", { name: textOf(form, "name"), password: textOf(form, "password"), role: textOf(form, "role") });
    return `Added ${isolated(name)}`;
  };
  return (
    <ActionDialog title="Add a member of staff" action="Add" run={add}>
      <Field label="Name"><input name="name" dir="auto" autocomplete="off" required /></Field>
      <PasswordField />
      <RoleField role="viewer" />
    </ActionDialog>
  );
}

function RoleDialog({ member }: Props) {
  const change = async (form: FormData) => {
    const { name, role } = await send<StaffMember>("PATCH", routeOf(member), { role: textOf(form, "role") });
    return `${isolated(name)} now has the role ${roleTitle(role)}`;
  };
  return (
    <ActionDialog title={`Change the role of ${isolated(member.name)}?`} action="Change role" run={change}>
      {isSelf(member) && <p class="note">This is you. In a lesser role, you cannot change it back.</p>}
      <RoleField role={member.role} />
    </ActionDialog>
  );
}

function PasswordDialog({ member }: Props) {
  const change = (form: FormData) => send("PATCH", routeOf(member), { password: textOf(form, "password") }).then(() => `${isolated(member.name)} has a new password`);
  return (
    <ActionDialog title={`Give ${isolated(member.name)} a new password?`} action="Set password" run={change}>
      <p>This signs {isSelf(member) ? "you" : "them"} out everywhere.</p>
      <PasswordField />
    </ActionDialog>
  );
}

function RemoveDialog({ member }: Props) {
  const remove = () => send("DELETE", routeOf(member)).then(() => `Removed ${isolated(member.name)}`);
  return (
    <ActionDialog title={`Remove ${isolated(member.name)} from the staff?`} action="Remove" isGrave run={remove}>
      <p>{isSelf(member) ? "This is you. You are" : "They are"} signed out at once. The log keeps what was done under this name.</p>
    </ActionDialog>
  );
}

function Members({ members }: { members: StaffMember[] }) {
  if (members.length === 0) return <p class="faint">No one yet. Give each person a name of their own, so that the log can say who has done what.</p>;
  return (
    <ul class="entries">
      {members.map((member) => (
        <li key={member.name} class="line">
          <span><b><bdi>{member.name}</bdi></b> <span class="badge">{roleTitle(member.role)}</span></span>
          <span class="toolbar">
            <ActionButton label="Change role" about={member.name} needs="operator"><RoleDialog member={member} /></ActionButton>
            <ActionButton label="New password" about={member.name} needs="operator"><PasswordDialog member={member} /></ActionButton>
            <ActionButton label="Remove" about={member.name} needs="operator"><RemoveDialog member={member} /></ActionButton>
          </span>
        </li>
      ))}
    </ul>
  );
}

export function Staff() {
  const resource = useResource<StaffMember[]>("staff");
  return (
    <div class="narrow">
      <Title text="Staff" />
      <Card title="Members" aside={<ActionButton label="Add a member" needs="operator"><AddDialog /></ActionButton>}>
        <Loaded resource={resource}>{(members) => <Members members={members} />}</Loaded>
      </Card>
      <Card title="Roles"><Facts of={ROLES.map((role) => [capitalized(roleTitle(role)), RIGHTS[role]])} /></Card>
    </div>
  );
}
