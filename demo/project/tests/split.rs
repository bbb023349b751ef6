use bills::split;

#[test]
fn an_even_bill_gives_equal_shares() {
    assert_eq!(split(900, 3), [300, 300, 300]);
}

#[test]
fn no_cent_is_lost() {
    assert_eq!(split(1000, 3).iter().sum::<u64>(), 1000);
}
