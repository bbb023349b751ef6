/// Splits a bill into shares, in cents.
pub fn split(total: u64, people: u64) -> Vec<u64> {
    let share = total / people;
    (0..people).map(|_| share).collect()
}
