fn main() {
    let number = |nth| std::env::args().nth(nth).and_then(|it| it.parse().ok()).unwrap_or(1);
    println!("{:?}", bills::split(number(1), number(2)));
}
