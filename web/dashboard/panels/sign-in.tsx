// Signing in: as one of the staff, or with the admin token.

import { useState } from "preact/hooks";

import { messageOf, send } from "../api.js";
import { beginSession, refusal, signInRequest } from "../session.js";
import { Choice } from "../widgets.js";
import { Field, Form, Modal, textOf } from "./dialog.js";
import { Problem, sentence } from "./problem.js";

interface Props {
  onCancel?(): void;
}

function StaffForm({ onCancel }: Props) {
  const [problem, setProblem] = useState<string>();
  const [isBusy, setBusy] = useState(false);
  const signIn = async (form: FormData) => {
    setBusy(true);
    try {
      const credentials = { name: textOf(form, "name"), password: textOf(form, "password") };
      const { token, expires } = await send<{ token: string; expires: number }>("POST", "session", credentials);
      beginSession({ token, expires });
    } catch (error) {
      setProblem(sentence(messageOf(error)));
    }
    setBusy(false);
  };
  return (
    <Form action="Sign in" isBusy={isBusy} onSubmit={signIn} onCancel={onCancel}>
      <Field label="Name"><input name="name" dir="auto" autocomplete="username" autocapitalize="none" required autofocus /></Field>
      <Field label="Password"><input name="password" type="password" autocomplete="current-password" required /></Field>
      <Problem text={problem} />
    </Form>
  );
}

function TokenForm({ onCancel }: Props) {
  return (
    <Form action="Sign in" onSubmit={(form) => beginSession({ token: textOf(form, "token").trim() })} onCancel={onCancel}>
      <Field label="Token"><input name="token" type="password" autocomplete="off" pattern="\s*[!-~]+\s*" required autofocus /></Field>
      <p class="faint"><code>worldmesh dashboard</code> prints an address that has it.</p>
    </Form>
  );
}

export function SignIn({ onCancel }: Props) {
  const [way, setWay] = useState(refusal.value?.of ?? "staff");
  return (
    <>
      <Problem text={refusal.value?.why} />
      <Choice label="Sign in with" options={[["staff", "Name and password"], ["admin token", "Admin token"]]} value={way} onChange={setWay} />
      {way === "staff" ? <StaffForm onCancel={onCancel} /> : <TokenForm onCancel={onCancel} />}
    </>
  );
}

export function SignInDialog() {
  const request = signInRequest.value;
  if (!request) return null;
  const onCancel = request.isOptional ? () => request.answer(false) : undefined;
  return <Modal title="Sign in" onCancel={onCancel}><SignIn onCancel={onCancel} /></Modal>;
}
