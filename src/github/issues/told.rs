//! What an issue's readers were last told, and so what is news to them.

use serde::{Deserialize, Serialize};

use crate::report::github::{News, Standing};
use crate::stats::{Incident, IncidentState};

/// A loss is worse once it has grown by this share and by these points, so that the noise of an
/// unchanged incident neither comments nor reopens what a person closed.
const WORSE_FACTOR: f64 = 1.25;
const WORSE_POINTS: f64 = 3.0;

/// The marker of an issue. It changes in the same request as the state, and so holds even
/// when the ledger's latest entries were lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Told {
    pub incident: String,
    pub state: IncidentState,
    #[serde(flatten)]
    pub standing: Standing,
    pub relapses: u32,
    /// How much news there has been.
    pub comments: u32,
    /// Those assigned so far. Someone who steps down is not assigned again.
    pub assigned: Vec<String>,
}

impl Told {
    pub fn of(incident: &Incident) -> Self {
        Self {
            incident: incident.id.clone(),
            state: incident.state,
            standing: Standing::of(incident),
            relapses: incident.relapses,
            comments: 0,
            assigned: Vec::new(),
        }
    }

    pub fn news(&self, now: &Self) -> Option<News> {
        let (was, is) = (self.standing, now.standing);
        if !now.state.is_open() {
            self.state.is_open().then_some(News::Ended)
        } else if now.relapses > self.relapses {
            Some(News::Relapsed)
        } else if !self.state.is_open() {
            Some(News::OpenAgain)
        } else if is.open > was.open {
            Some(News::Wider(was))
        } else if is_worse(was, is) {
            Some(News::Worse(was))
        } else {
            let has_begun = self.state == IncidentState::Open;
            let has_halved = total_loss(is) < total_loss(was) / 2.0;
            let eased = now.state == IncidentState::PartlyRecovered && (has_begun || has_halved);
            eased.then_some(News::PartlyRecovered(was))
        }
    }

    /// What stands once `now` has been announced.
    pub fn followed_by(&self, now: Self) -> Self {
        Self { comments: self.comments + 1, assigned: self.assigned.clone(), ..now }
    }
}

fn is_worse(was: Standing, is: Standing) -> bool {
    let bar = (was.loss_pct * WORSE_FACTOR).max(was.loss_pct + WORSE_POINTS);
    // The median also rises when the milder configs recover, but the total then falls.
    is.loss_pct > bar && total_loss(is) > total_loss(was)
}

fn total_loss(standing: Standing) -> f64 {
    standing.loss_pct * standing.open as f64
}
