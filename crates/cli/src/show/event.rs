//! A stream's events, as one line or as a chat's message.

use rimba_api::v1::{
    self as pb, Call, Gap, Round, RoundState, SubscribeCallsResponse, subscribe_calls_response::Event,
};
use rimba_core::rounds::Source;

use super::{Focus, listed, round::state_word, time, transfer};

/// The call of a call or of a resolution.
pub fn call_of(message: &SubscribeCallsResponse) -> Option<&Call> {
    match message.event.as_ref()? {
        Event::Call(call) => Some(call),
        Event::Resolution(round) => round.call.as_ref(),
        Event::Heartbeat(_) => None,
    }
}

/// `None` for a heartbeat that tells of no gap.
pub fn event(message: &SubscribeCallsResponse, focus: &Focus) -> Option<String> {
    match message.event.as_ref()? {
        Event::Call(call) => {
            line(time(call.transfer.as_ref()?.checkpoint_time, "%T"), "call", call, message.replayed, focus)
        }
        Event::Resolution(round) => {
            let what = format!("graded {}", state_word(round.state()));
            let at = time(round.resolution.as_ref()?.checkpoint_time, "%T");
            line(at, &what, round.call.as_ref()?, message.replayed, focus)
        }
        Event::Heartbeat(beat) => {
            beat.gap.as_ref().map(|gap| format!("{:<8}  {:<11}  {}", time(gap.start_time, "%T"), "gap", lost(gap)))
        }
    }
}

pub fn round_line(round: &Round, focus: &Focus) -> Option<String> {
    let call = round.call.as_ref()?;
    line(time(call.transfer.as_ref()?.checkpoint_time, "%F %T"), state_word(round.state()), call, false, focus)
}

fn line(at: String, what: &str, call: &Call, replayed: bool, focus: &Focus) -> Option<String> {
    let marks = [
        (true, call.labels.as_ref()?.stream.as_str()),
        (replayed, "past"),
        (call.late, "late"),
        (call.routine, "routine"),
        (call.flood, "flood"),
    ];
    let (paid, marks) = (transfer::sentence(call.transfer.as_ref()?, focus), listed(&marks, ", "));
    let hub = chance(call, pb::Event::ReachHub).map_or(0.0, |chance| chance.probability);
    // Beside a grade, which is of the sender, it would read as the chance that was graded.
    let hub = if hub < 0.5 || what != "call" { String::new() } else { format!(", {} to reach a hub", percent(hub)) };
    Some(format!("{at}  {what:<11}  p={:.2}  {paid}{hub}  {}  [{marks}]", call.probability, call.round_id))
}

fn chance(call: &Call, event: pb::Event) -> Option<&pb::Chance> {
    call.outlook.iter().find(|chance| chance.event() == event)
}

fn lost(Gap { first_checkpoint, last_checkpoint, .. }: &Gap) -> String {
    format!("checkpoints {first_checkpoint} to {last_checkpoint} were lost, so their transfers were not seen")
}

/// A few lines of plain text. Each starts with RIMBA's own words.
pub fn alert(message: &SubscribeCallsResponse, focus: &Focus) -> String {
    let Some(call) = call_of(message) else {
        let gap = if let Some(Event::Heartbeat(beat)) = &message.event { beat.gap.as_ref() } else { None };
        return gap.map(|gap| format!("Gap: {}", lost(gap))).unwrap_or_default();
    };
    let mut lead = call.transfer.as_ref().map(|paid| transfer::sentence(paid, focus)).unwrap_or_default();
    lead.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    let mut lines = vec![lead];
    if let Some(Event::Resolution(round)) = &message.event {
        lines.push(format!("Outcome: {}. The call gave {}", outcome(round), percent(call.probability)));
    } else {
        // The two that a reader can act on. The link leads to the rest.
        if let Some(hub) = chance(call, pb::Event::ReachHub) {
            let (minutes, chance) = (hub.within_minutes, percent(hub.probability));
            lines.push(format!("Chance that the money reaches a hub within {minutes} min: {chance}"));
        }
        let minutes = call.question.as_ref().map_or(0, |question| question.horizon_minutes);
        lines.push(format!("Chance that the sender moves again within {minutes} min: {}", percent(call.probability)));
    }
    let source = call.labels.as_ref().and_then(|labels| labels.stream.parse::<Source>().ok());
    let marks = [
        (source.is_some_and(|source| !source.is_real()), "simulated or recorded data"),
        (call.late, "called late"),
        (message.replayed, "replayed from earlier"),
        (call.routine, "a routine sender"),
    ];
    let marks = listed(&marks, ", ");
    // Before the chances, so that a long message is never cut short of it.
    lines.splice(1..1, (!marks.is_empty()).then(|| format!("Note: {marks}")));
    lines.join("\n")
}

fn outcome(round: &Round) -> String {
    let moved = round.resolution.as_ref().and_then(|resolution| resolution.transfer.as_ref());
    match (round.state(), moved) {
        (RoundState::Yes, Some(moved)) => {
            format!("the sender moved again, {} to {}", transfer::amount(moved), transfer::payees(moved))
        }
        (RoundState::Yes, None) => "the sender moved again".into(),
        (RoundState::No, _) => "the sender did not move again in time".into(),
        _ => "void, since checkpoints were lost".into(),
    }
}

/// A forecast is never shown as certain.
fn percent(probability: f64) -> String {
    match probability {
        ..0.005 => "under 1%".into(),
        0.995.. => "over 99%".into(),
        _ => format!("{:.0}%", probability * 100.0),
    }
}
