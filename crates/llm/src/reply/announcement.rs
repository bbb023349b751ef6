//! Recognises a reply that only announces an action, such as "Now let me run the tests." When in
//! doubt, a reply is a final answer.

const LONGEST_SENTENCE: usize = 160;

const LEAD_INS: [&str; 11] =
    ["ok", "okay", "alright", "good", "great", "so", "now", "next", "first", "then", "finally"];
const INTENTS: [&str; 8] = [
    "let me",
    "let's",
    "i'll",
    "i will",
    "i'm going to",
    "i am going to",
    "i need to",
    "i now need to",
];
const ADVERBS: [&str; 8] =
    ["now", "first", "also", "just", "quickly", "next", "then", "go ahead and"];
const ACTIONS: &str = "add analyze apply begin build call change check confirm continue create \
    delete double-check edit examine explore find fix grep implement inspect investigate list look \
    make modify open proceed re-run read remove rename replace rerun run search see start take \
    test try update verify write";
/// Words that turn an announcement into an offer or a question.
const HEDGES: [&str; 10] =
    [" you", "if needed", "if asked", "later", "?", "？", "如果", "如需", "您", "你"];
/// A colon shows that the sentence delivers what it announces: "Let me list them: a and b."
const DELIVERIES: [&str; 2] = [": ", "："];
/// What follows the verb when the model is signing off: "I'll make no more changes."
const SIGN_OFFS: [&str; 7] =
    ["no", "nothing", "that the", "that it", "that i", "it done", "this done"];

const CHINESE_LEAD_INS: [&str; 8] =
    ["好的", "好", "现在", "接下来", "下面", "首先", "然后", "那么"];
const CHINESE_INTENTS: [&str; 7] = ["让我", "我来", "我先", "我需要", "我马上", "我这就", "我要"];
/// These also begin a report, unless the verb comes next: 我将减号修改为加号 is "I changed - to +".
const CHINESE_WEAK_INTENTS: [&str; 2] = ["我将", "我现在"];
const CHINESE_ADVERBS: [&str; 8] = ["要", "会", "来", "先", "就", "继续", "开始", "重新"];
const CHINESE_ACTIONS: [&str; 18] = [
    "查看",
    "看看",
    "看一下",
    "检查",
    "读取",
    "阅读",
    "运行",
    "执行",
    "修改",
    "修复",
    "搜索",
    "查找",
    "创建",
    "编写",
    "更新",
    "验证",
    "添加",
    "删除",
];
const CHINESE_DONE: [&str; 9] =
    ["已", "了", "完成", "总结", "说明", "发现", "成功", "部通过", "均通过"];

/// Whether the last sentence says that the model is about to do something.
pub(super) fn ends_with_one(text: &str) -> bool {
    // A `BLOCKED:` answer often ends with "I would need to...", which is no announcement.
    if text.trim_start_matches(['*', '#', ' ']).starts_with("BLOCKED") {
        return false;
    }
    let line = text.lines().next_back().unwrap_or_default().trim();
    let line = line.trim_end_matches(['.', ':', '!', '。', '：', '！', '…']);
    let breaks = [". ", "! ", "。", "！"];
    let start = breaks.iter().filter_map(|mark| Some(line.rfind(mark)? + mark.len())).max();
    let sentence = line[start.unwrap_or(0)..].trim();
    if sentence.chars().count() > LONGEST_SENTENCE {
        return false;
    }
    let sentence = sentence.to_lowercase().replace('’', "'");
    !HEDGES.iter().chain(&DELIVERIES).any(|mark| sentence.contains(mark))
        && (is_english(&sentence) || is_chinese(&sentence))
}

fn is_english(sentence: &str) -> bool {
    let Some(rest) = after_word(skip(sentence, &LEAD_INS), &INTENTS) else { return false };
    let rest = skip(rest, &ADVERBS);
    let (verb, object) = rest.split_once([' ', ',']).unwrap_or((rest, ""));
    let is_check = matches!(verb, "check" | "double-check" | "confirm" | "verify");
    ACTIONS.split(' ').any(|action| action == verb)
        && (is_check || after_word(object, &SIGN_OFFS).is_none())
}

fn skip<'a>(mut text: &'a str, words: &[&str]) -> &'a str {
    while let Some(rest) = after_word(text, words) {
        text = rest;
    }
    text
}

fn after_word<'a>(text: &'a str, words: &[&str]) -> Option<&'a str> {
    let mut rests = words.iter().filter_map(|word| text.strip_prefix(word));
    let rest = rests.find(|rest| rest.is_empty() || rest.starts_with([' ', ',']))?;
    Some(rest.trim_start_matches([' ', ',']))
}

fn is_chinese(sentence: &str) -> bool {
    let sentence = skip_chinese(sentence, &CHINESE_LEAD_INS);
    let verb_comes_next = |intent: &&str| {
        let rest = sentence.strip_prefix(intent).map(|rest| skip_chinese(rest, &CHINESE_ADVERBS));
        rest.is_some_and(|rest| CHINESE_ACTIONS.iter().any(|verb| rest.starts_with(verb)))
    };
    (CHINESE_INTENTS.iter().any(|word| sentence.starts_with(word))
        || CHINESE_WEAK_INTENTS.iter().any(verb_comes_next))
        && CHINESE_ACTIONS.iter().any(|word| sentence.contains(word))
        && !CHINESE_DONE.iter().any(|word| sentence.contains(word))
}

fn skip_chinese<'a>(mut text: &'a str, words: &[&str]) -> &'a str {
    while let Some(rest) = words.iter().find_map(|word| text.strip_prefix(word)) {
        text = rest.trim_start_matches(['，', ',', ' ']);
    }
    text
}
