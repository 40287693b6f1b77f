//! A token bucket that can be paused and slowed down.

use std::time::Duration;

use tokio::time::Instant;

use super::limits::Rate;

const SLOWEST_PACE: f64 = 0.1;

pub struct Bucket {
    rate: Rate,
    tokens: f64,
    /// The share of the rate at which it refills.
    pace: f64,
    filled_at: Instant,
    paused_until: Instant,
}

impl Bucket {
    pub fn new(rate: Rate, now: Instant) -> Self {
        Self { rate, tokens: rate.burst, pace: 1.0, filled_at: now, paused_until: now }
    }

    /// How long until a token may be taken.
    pub fn wait(&mut self, now: Instant) -> Duration {
        self.refill(now);
        let seconds = (1.0 - self.tokens).max(0.0) / (self.rate.per_second * self.pace);
        Duration::from_secs_f64(seconds).max(self.paused_until.saturating_duration_since(now))
    }

    pub fn take(&mut self) {
        self.tokens -= 1.0;
    }

    pub fn pause(&mut self, until: Instant) {
        self.paused_until = self.paused_until.max(until);
    }

    /// Leaves one burst's worth of the server's budget to others, and slows down as that reserve is used up.
    pub fn observe(&mut self, remaining: u32, now: Instant) {
        self.refill(now);
        let (remaining, reserve) = (f64::from(remaining), self.rate.burst);
        self.tokens = self.tokens.min((remaining - reserve).max(1.0));
        self.pace = (remaining / reserve).clamp(SLOWEST_PACE, 1.0);
    }

    fn refill(&mut self, now: Instant) {
        let elapsed = now.saturating_duration_since(self.filled_at).as_secs_f64();
        self.tokens = (self.tokens + elapsed * self.rate.per_second * self.pace).min(self.rate.burst);
        self.filled_at = self.filled_at.max(now);
    }
}
