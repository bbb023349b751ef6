//! How much a small sample of tasks can say.

/// The chance, over all comparisons, of naming a winner among settings that are equally good.
const MAX_FALSE_WINNER_CHANCE: f64 = 0.05;

/// The normal quantile for a 95% interval.
const Z: f64 = 1.959_964;

/// Wilson's 95% interval for a share. Unlike the usual one, it holds at 0 or all of a few tasks.
pub(super) fn interval(solved: usize, tasks: usize) -> [f64; 2] {
    if tasks == 0 {
        return [0.0, 1.0];
    }
    let (hits, all) = (solved as f64, tasks as f64);
    let centre = hits + Z * Z / 2.0;
    let spread = Z * (hits * (all - hits) / all + Z * Z / 4.0).sqrt();
    [centre - spread, centre + spread].map(|end| (end / (all + Z * Z) * 1e4).round() / 1e4 + 0.0)
}

/// The setting that beats each of the others by more than chance would, if there is one.
/// `solved[setting][task]` is `None` where that run has not finished.
pub(super) fn winner(solved: &[Vec<Option<bool>>]) -> Option<usize> {
    let pairs = solved.len() * solved.len().saturating_sub(1) / 2;
    let beats = |one: usize, other: usize| {
        let both = || solved[one].iter().zip(&solved[other]);
        let wins = both().filter(|pair| *pair == (&Some(true), &Some(false))).count();
        let losses = both().filter(|pair| *pair == (&Some(false), &Some(true))).count();
        wins > losses && sign_test(wins, losses) * pairs as f64 <= MAX_FALSE_WINNER_CHANCE
    };
    let beats_all = |&one: &usize| (0..solved.len()).all(|other| other == one || beats(one, other));
    if pairs == 0 { None } else { (0..solved.len()).find(beats_all) }
}

/// The chance that fair coin tosses split at least this unevenly, either way: McNemar's exact test.
fn sign_test(wins: usize, losses: usize) -> f64 {
    let tosses = wins + losses;
    // In logarithms, since half to the power of a thousand is too small for a float.
    let mut log_chance = -(tosses as f64) * std::f64::consts::LN_2;
    let mut tail = 0.0;
    for heads in 0..=wins.min(losses) {
        tail += log_chance.exp();
        log_chance += ((tosses - heads) as f64 / (heads + 1) as f64).ln();
    }
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_match_the_published_values() {
        // Newcombe (1998), table I.
        assert_eq!(interval(81, 263), [0.2553, 0.3662]);
        assert_eq!(interval(0, 20), [0.0, 0.1611]);
        assert_eq!(interval(20, 20), [0.8389, 1.0]);
    }

    #[test]
    fn the_sign_test_is_exact() {
        assert!((sign_test(9, 1) - 22.0 / 1024.0).abs() < 1e-12);
        assert!((sign_test(500, 500) - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_winner_needs_six_tasks_of_its_own_and_more_among_three_settings() {
        let solving = |count: usize| (0..10).map(|task| Some(task < count)).collect::<Vec<_>>();
        let winner_of =
            |counts: &[usize]| winner(&Vec::from_iter(counts.iter().copied().map(solving)));
        assert_eq!(winner_of(&[10]), None);
        assert_eq!(winner_of(&[2, 7]), None);
        assert_eq!(winner_of(&[2, 8]), Some(1));
        assert_eq!(winner_of(&[2, 8, 2]), None);
        assert_eq!(winner_of(&[2, 9, 2]), Some(1));
        assert_eq!(winner_of(&[0, 10, 9]), None);
        assert_eq!(winner(&[solving(10), vec![None; 10]]), None);
    }
}
