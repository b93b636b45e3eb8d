//! Takes a player's report to the store, and answers it.

use worldmesh_base::id::{RequestId, Session};
use worldmesh_base::time::{RealTime, Tick};
use worldmesh_protocol::chat::{Channel, Line};
use worldmesh_protocol::{Answer, Note, Refusal};
use worldmesh_store::{Filing, MAX_OPEN_REPORTS, Report, ReportedLine, Request, StoreError};

use crate::env::Env;
use crate::transact::Transactions;

/// With real times in place of ticks.
pub fn date_lines(env: &Env<'_>, lines: Vec<(Tick, Line)>) -> Vec<ReportedLine> {
    let RealTime(now_ms) = env.cx.real_time();
    let date = |(tick, Line { from, channel, text, .. })| {
        let sent = env.setup.world.rate().start_of(tick).min(env.cx.now);
        let at_ms = now_ms.saturating_sub((env.cx.now - sent).as_millis() as u64);
        let channel = match channel {
            Channel::Nearby => "nearby".into(),
            Channel::Whisper(_) => "whisper".into(),
            Channel::Named(name) => format!("#{name}"),
            _ => "world".into(),
        };
        ReportedLine { at_ms, from, channel, text }
    };
    lines.into_iter().map(date).collect()
}

pub fn file(env: &mut Env<'_>, transactions: &Transactions, session: Session, report: Report) {
    if transactions.session(report.reporter) == Some(session) {
        env.ask_store(Request::FileReport(session, report));
    } else {
        let answer = Answer::Unavailable("the player is not logged in".into());
        env.cx.send_note(session, Note::Answer(report.request, answer));
    }
}

pub fn answer(
    env: &mut Env<'_>,
    session: Session,
    request: RequestId,
    filing: Result<Filing, StoreError>,
) {
    let refuse = |code, why: &str| Answer::Refused(Refusal::new(code, why));
    let answer = match filing {
        Ok(Filing::Filed) => Answer::Committed(None),
        Ok(Filing::NoSuchPlayer) => refuse(Refusal::INVALID, "there is no such player"),
        Ok(Filing::TooMany) => refuse(
            Refusal::TOO_MANY,
            &format!("{MAX_OPEN_REPORTS} of your reports are open, which is the limit"),
        ),
        Err(error) => {
            tracing::error!(%error, "cannot store a player's report");
            Answer::Unknown
        }
    };
    env.cx.send_note(session, Note::Answer(request, answer));
}
