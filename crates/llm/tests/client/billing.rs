use reasonix_llm::{Bill, Price, Prices, Usage};
use reasonix_testkit::{MockModel, Reply};
use serde_json::json;

use crate::Chat;

#[test]
fn every_attempt_that_reports_usage_is_billed() {
    let model = MockModel::scripted([
        Reply::error(503, "Busy"),
        Reply::text("Hm").finishing("aborted").with_usage(1000, 0, 10),
        Reply::text("Done.").with_usage(1000, 896, 20),
    ]);
    let mut chat = Chat::with(&model);
    chat.turn().unwrap();

    let mut usage = Usage::default();
    chat.bills.iter().for_each(|bill| usage.add(bill));
    assert_eq!((usage.input, usage.cached, usage.output, usage.requests), (2000, 896, 30, 2));
    let Bill { price: Some(price), cost_usd: Some(cost), .. } = chat.bills[1] else { panic!() };
    assert!(
        (cost * 1e6 - (104.0 * price.input + 896.0 * price.cached + 20.0 * price.output)).abs()
            < 1e-6
    );
}

#[test]
fn a_reply_without_usage_is_billed_by_estimate() {
    let model =
        MockModel::scripted([Reply::text("x".repeat(1000)).with_reasoning("").without_usage()]);
    let mut chat = Chat::with(&model);
    chat.turn().unwrap();
    assert!(matches!(chat.bills[..], [Bill { estimated: true, input: 300..400, output: 300, .. }]));
}

#[test]
fn the_providers_own_cost_wins() {
    let usage =
        json!({"prompt_tokens": 9, "cached_tokens": 4, "completion_tokens": 1, "cost": 0.25});
    let chunk = json!({"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop", "usage": usage}]});
    let model =
        MockModel::scripted([Reply::raw(200, "text/event-stream", format!("data: {chunk}\n\n"))]);
    let mut chat = Chat::with(&model);
    chat.turn().unwrap();
    assert!(matches!(chat.bills[..], [Bill { cached: 4, price: None, cost_usd: Some(0.25), .. }]));
}

#[test]
fn one_unpriced_bill_makes_the_total_unknown() {
    let model = MockModel::always(Reply::text("Done.").with_usage(10, 0, 1)).also_serving("local");
    let mut chat = Chat::with(&model).asking("local");
    chat.turn().unwrap();
    let mut chat = chat.asking("deepseek-flash");
    chat.turn().unwrap();

    let mut usage = Usage::default();
    chat.bills.iter().for_each(|bill| usage.add(bill));
    assert_eq!(
        json!(usage),
        json!({"input": 20, "cached": 0, "output": 2, "requests": 2, "cost_usd": null})
    );
}

#[test]
fn deepseek_is_half_price_outside_beijing_office_hours() {
    for (at, input) in [
        ("2026-12-25T00:59:59Z", 0.15),
        ("2026-12-25T01:00:00Z", 0.30),
        ("2026-12-25T04:00:00Z", 0.15),
        ("2026-12-25T09:59:59Z", 0.30),
        ("2026-12-25T10:00:00Z", 0.15),
        ("2026-12-26T02:00:00Z", 0.15),
        ("2027-01-01T02:00:00Z", 0.15),
        ("2027-02-12T02:00:00Z", 0.15),
        ("2027-02-15T02:00:00Z", 0.30),
    ] {
        let price = Prices::default().of("deepseek-v4-flash", at.parse().unwrap());
        assert_eq!(price.unwrap().input, input, "{at}");
    }
}

#[test]
fn the_users_prices_win_and_cover_aliases() {
    let (own, now) =
        (Price { input: 1.0, cached: 0.5, output: 2.0, cache_write: None }, jiff::Timestamp::now());
    let prices = Prices::new([("deepseek-v4-flash".into(), own), ("local".into(), own)].into());
    assert_eq!([prices.of("deepseek-flash", now), prices.of("local", now)], [Some(own); 2]);
    assert_eq!(prices.of("deepseek-ai/DeepSeek-V4-Flash", now), None);
    assert!(Prices::host_models().all(|model| prices.of(model, now).is_some()));
    assert!(
        serde_json::from_value::<Price>(json!({"input": -1, "cached": 0, "output": 0})).is_err()
    );
}

#[test]
fn a_long_prompt_makes_the_whole_request_dearer() {
    let price = |tokens| Prices::default().for_prompt("gpt-6-sol", tokens, jiff::Timestamp::now());
    let parts = |price: Price| (price.input, price.cache_write, price.output);
    assert_eq!(price(272_000).map(parts), Some((2.0, Some(2.5), 10.0)));
    assert_eq!(price(272_001).map(parts), Some((4.0, Some(5.0), 15.0)));
}

#[test]
fn a_bill_of_format_1_still_reads_and_is_written_the_same() {
    let stored = r#"{"model":"m","input":9,"cached":4,"output":1,"price":{"input":1.0,"cached":0.5,"output":2.0},"cost_usd":9e-6}"#;
    let bill: Bill = serde_json::from_str(stored).unwrap();
    assert_eq!((bill.model_id(), bill.price.unwrap().cost_of(&bill)), ("m", 9e-6));
    assert_eq!(serde_json::to_string(&bill).unwrap(), stored);
}
