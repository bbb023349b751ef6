//! Adds up turns into a report. Only the ids of requests are kept, so memory hardly grows with the logs.

use std::collections::{BTreeSet, HashMap, HashSet};

use reasonix_config::Config;
use reasonix_llm::Prices;
use reasonix_transcripts::{Gaps, HostRequest, HostSession, HostTurn};

use super::advice::Leads;
use super::estimate::Estimator;
use super::jobs::{Job, JobUse, Jobs};
use super::report::{Candidate, Delegation, Prompt, Report, Split, TURN_LENGTHS};
use super::scope::ReportScope;

const MAX_DEAREST: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum TurnKind {
    Delegated,
    CouldDelegate,
    Other,
}

pub(super) struct Tally<'a> {
    scope: &'a ReportScope,
    config: &'a Config,
    prices: &'a Prices,
    estimator: Estimator<'a>,
    jobs: Jobs,
    /// A fork or a resume starts with a copy of the requests before it.
    counted: HashSet<u64>,
    unpriced: BTreeSet<String>,
    /// For each job of `/reasonix-run`, the request of its session that is nearest to it.
    at_hand: HashMap<String, HostRequest>,
    latest: Option<HostRequest>,
    leads: Leads,
    report: Report,
}

impl<'a> Tally<'a> {
    pub(super) fn new(scope: &'a ReportScope, config: &'a Config, jobs: Jobs) -> Self {
        let worker = &config.settings.flash;
        Self {
            scope,
            config,
            prices: &worker.prices,
            estimator: Estimator::new(&worker.prices, &worker.id, &jobs.successes),
            jobs,
            counted: HashSet::new(),
            unpriced: BTreeSet::new(),
            at_hand: HashMap::new(),
            latest: None,
            leads: Leads::default(),
            report: Report::default(),
        }
    }

    pub(super) fn add_session(&mut self, session: &HostSession, turns: Vec<HostTurn>, gaps: Gaps) {
        self.report.unreadable += gaps;
        self.note_requests_at_hand(session, &turns);
        let requests_before = self.report.spent.total.requests;
        let mut previous: Option<HostRequest> = None;
        for mut turn in turns {
            turn.requests.retain(|it| it.at >= self.scope.since && self.counted.insert(it.id));
            let Some(first) = turn.requests.first() else { continue };
            if let Some(previous) = &previous
                && first.at.duration_since(previous.at) > first.cache.duration()
            {
                self.leads.pauses += self.estimator.miss(previous, first).unwrap_or(0.0);
            }
            previous = hosts_own(&turn).last().cloned().or(previous);
            self.add_turn(session, turn);
        }
        self.report.spent.sessions += u64::from(self.report.spent.total.requests > requests_before);
    }

    fn note_requests_at_hand(&mut self, session: &HostSession, turns: &[HostTurn]) {
        let requests = || turns.iter().flat_map(hosts_own);
        self.latest = requests().last().cloned().or(self.latest.take());
        let jobs = self.jobs.unclaimed();
        for stored in jobs.filter(|it| it.caller.session.as_ref() == Some(&session.id)) {
            let nearest = requests().min_by_key(|it| it.at.duration_since(stored.created).abs());
            self.at_hand.extend(nearest.map(|it| (stored.job.job_id.clone(), it.clone())));
        }
    }

    fn add_turn(&mut self, session: &HostSession, mut turn: HostTurn) {
        let costs: Vec<_> = turn.requests.iter().map(|request| request.cost(self.prices)).collect();
        let prompt = Prompt {
            at: turn.requests[0].at,
            session: Some(session.id.clone()),
            text: turn.prompt.take().unwrap_or_default(),
            directory: session.cwd.clone(),
        };
        let jobs = self.jobs.claim(&turn);
        let kind = if jobs.is_empty() {
            self.consider(prompt, &turn, costs.iter().copied().sum())
        } else {
            self.add_delegating_turn(prompt, &turn, jobs);
            TurnKind::Delegated
        };

        let spent = &mut self.report.spent;
        let length = turn.requests.len() as u64;
        let class = TURN_LENGTHS.into_iter().rfind(|least| *least <= length).unwrap_or(1);
        for (index, (request, cost)) in turn.requests.iter().zip(costs).enumerate() {
            if cost.is_none() {
                self.unpriced.insert(request.model.to_string());
            }
            let cost = cost.unwrap_or(0.0);
            spent.total.add(request.tokens, cost);
            spent.by_model.entry(request.model.to_string()).or_default().add(request.tokens, cost);
            let day = spent.by_day.entry(self.scope.zone.to_datetime(request.at).date());
            for split in [day.or_default(), spent.by_turn_length.entry(class).or_default()] {
                split.turns += u64::from(index == 0);
                add_cost(split, kind, cost);
            }
        }
    }

    /// Counts a turn that the host did itself, if delegating it would have cost less. One that
    /// changed no file is talk or research, of which a worker can prove nothing.
    fn consider(&mut self, prompt: Prompt, turn: &HostTurn, cost: Option<f64>) -> TurnKind {
        let Some(cost_usd) = cost.filter(|_| turn.edits) else { return TurnKind::Other };
        let estimate = self.estimator.delegated(&turn.requests, cost_usd);
        let Some(estimated_usd) = estimate.filter(|it| *it < cost_usd) else {
            return TurnKind::Other;
        };
        self.leads.add_candidate(&prompt.text, cost_usd - estimated_usd);
        let could = &mut self.report.could_delegate;
        could.turns += 1;
        could.cost_usd += cost_usd;
        could.estimated_usd += estimated_usd;
        let (requests, place) = (
            turn.requests.len() as u64,
            could.dearest.partition_point(|it| it.cost_usd >= cost_usd),
        );
        could.dearest.insert(place, Candidate { prompt, requests, cost_usd, estimated_usd });
        could.dearest.truncate(MAX_DEAREST);
        TurnKind::CouldDelegate
    }

    /// Without us, the host would still have made its own reads, edits and closing answer, on a
    /// warm cache. Its calls to us, the wake-ups and the cache misses count as the cost of
    /// delegating.
    fn add_delegating_turn(&mut self, prompt: Prompt, turn: &HostTurn, jobs: Vec<Job>) {
        let own: Vec<_> = hosts_own(turn).collect();
        let miss_of =
            |pair: &[&HostRequest]| Some((pair[1].id, self.estimator.miss(pair[0], pair[1])?));
        let misses: HashMap<_, _> = own.windows(2).filter_map(miss_of).collect();
        let cost = |request: &HostRequest| request.cost(self.prices).unwrap_or(0.0);
        let warm_cost =
            |request: &HostRequest| cost(request) - misses.get(&request.id).unwrap_or(&0.0);
        let is_needed_alone = |request: &&HostRequest| {
            request.does_own_work
                || own.len() > 1 && own.last().is_some_and(|it| it.id == request.id)
        };
        let mut alone: f64 = turn.requests.iter().filter(is_needed_alone).map(warm_cost).sum();
        let at_hand = own.iter().find(|request| !request.does_own_work).or(own.last());
        let at_hand = at_hand.copied().unwrap_or(&turn.requests[0]);
        alone += jobs.iter().map(|job| self.estimator.by_the_host(job, at_hand)).sum::<f64>();
        // The host would have paid for the first request's cache write without us too.
        let opening = own.first().filter(|first| !first.does_own_work);
        alone += opening.and_then(|first| self.estimator.cold_start(first)).unwrap_or(0.0);

        let delegation = Delegation {
            prompt,
            host_requests: turn.requests.len() as u64,
            host_usd: turn.requests.iter().map(cost).sum(),
            cache_misses: misses.len() as u64,
            worker_usd: jobs.iter().filter_map(|job| job.usage.cost_usd).sum(),
            estimated_alone_usd: alone,
            jobs,
        };
        self.add_delegation(delegation, misses.values().sum());
    }

    fn add_delegation(&mut self, turn: Delegation, misses: f64) {
        self.leads.add_delegation(&turn, misses);
        let all = &mut self.report.delegated;
        for job in &turn.jobs {
            all.jobs += 1;
            all.lost_jobs += u64::from(job.result != JobUse::Kept);
            all.unpriced_jobs += u64::from(job.usage.cost_usd.is_none());
        }
        all.host_requests += turn.host_requests;
        all.host_usd += turn.host_usd;
        all.worker_usd += turn.worker_usd;
        all.estimated_alone_usd += turn.estimated_alone_usd;
        all.estimated_saved_usd += turn.estimated_saved_usd();
        all.turns.push(turn);
    }

    /// The jobs that no turn started: those of `/reasonix-run`, and those that we know no host of.
    fn add_unclaimed_jobs(&mut self) {
        for stored in std::mem::take(&mut self.jobs).into_unclaimed() {
            if stored.created < self.scope.since || !self.scope.includes(Some(&stored.project)) {
                continue;
            }
            let worker_usd = stored.job.usage.cost_usd.unwrap_or(0.0);
            if stored.caller.session.is_none() || stored.caller.call.is_some() {
                self.report.other_jobs.jobs += 1;
                self.report.other_jobs.worker_usd += worker_usd;
                continue;
            }
            let at_hand = self.at_hand.get(&stored.job.job_id).or(self.latest.as_ref());
            let alone = at_hand.map_or(0.0, |it| self.estimator.by_the_host(&stored.job, it));
            let delegation = Delegation {
                prompt: Prompt {
                    at: stored.created,
                    session: stored.caller.session,
                    text: format!("/reasonix-run {}", stored.prompt),
                    directory: Some(stored.project),
                },
                jobs: vec![stored.job],
                host_requests: 0,
                host_usd: 0.0,
                cache_misses: 0,
                worker_usd,
                estimated_alone_usd: alone,
            };
            self.add_delegation(delegation, 0.0);
        }
    }

    pub(super) fn finish(mut self) -> Report {
        self.report.could_delegate.successes = self.jobs.successes;
        self.report.could_delegate.estimated_success_rate = self.estimator.success_rate;
        self.add_unclaimed_jobs();
        self.report.delegated.turns.sort_by_key(|turn| std::cmp::Reverse(turn.prompt.at));
        self.report.spent.unpriced_models = self.unpriced.into_iter().collect();
        Report {
            project: self.scope.project.clone(),
            days: self.scope.days,
            prices_as_of: Prices::AS_OF,
            advice: self.leads.best(self.config),
            ..self.report
        }
    }
}

/// A turn's requests without its subagents'.
fn hosts_own(turn: &HostTurn) -> impl Iterator<Item = &HostRequest> {
    turn.requests.iter().filter(|request| !request.is_subagents)
}

fn add_cost(split: &mut Split, kind: TurnKind, cost: f64) {
    split.cost_usd += cost;
    match kind {
        TurnKind::Delegated => split.delegated_usd += cost,
        TurnKind::CouldDelegate => split.could_delegate_usd += cost,
        TurnKind::Other => {}
    }
}
