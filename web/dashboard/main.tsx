// The operators' dashboard, and the game masters' desk.

import { render } from "preact";

import { isAtDesk } from "./address.js";
import { Desk } from "./desk/desk.js";
import { followLeader } from "./leader.js";
import { Dashboard } from "./panels/dashboard.js";
import { Header } from "./panels/header.js";
import { ClusterNotices, LinkNotice, Toasts } from "./panels/notices.js";
import { startPolling } from "./polling.js";
import { findSession } from "./session.js";

function Page() {
  return (
    <>
      <Header />
      <LinkNotice />
      <ClusterNotices />
      {isAtDesk.value ? <Desk /> : <Dashboard />}
      <Toasts />
    </>
  );
}

findSession();
render(<Page />, document.body);
startPolling();
followLeader();
