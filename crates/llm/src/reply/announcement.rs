//! Tells "Now let me run the tests." from an answer. In doubt, it is an answer.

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
const HEDGES: [&str; 9] =
    [" you", "if needed", "if asked", "later", "?", "？", "如果", "如需", "您"];

const CHINESE_LEAD_INS: [&str; 8] =
    ["好的", "好", "现在", "接下来", "下面", "首先", "然后", "那么"];
const CHINESE_INTENTS: [&str; 9] =
    ["让我", "我来", "我将", "我先", "我需要", "我现在", "我马上", "我这就", "我要"];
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
const CHINESE_DONE: [&str; 5] = ["已", "了", "完成", "总结", "你"];

/// Whether the last sentence says that the model is about to do something.
pub(super) fn ends_with_one(text: &str) -> bool {
    // Giving up often ends with what would be needed.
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
    !HEDGES.iter().any(|hedge| sentence.contains(hedge))
        && (is_english(&sentence) || is_chinese(&sentence))
}

fn is_english(sentence: &str) -> bool {
    let Some(rest) = after_word(skip(sentence, &LEAD_INS), &INTENTS) else { return false };
    let verb = skip(rest, &ADVERBS).split([' ', ',']).next();
    ACTIONS.split(' ').any(|action| Some(action) == verb)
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

fn is_chinese(mut sentence: &str) -> bool {
    while let Some(rest) = CHINESE_LEAD_INS.iter().find_map(|word| sentence.strip_prefix(word)) {
        sentence = rest.trim_start_matches(['，', ',', ' ']);
    }
    CHINESE_INTENTS.iter().any(|word| sentence.starts_with(word))
        && CHINESE_ACTIONS.iter().any(|word| sentence.contains(word))
        && !CHINESE_DONE.iter().any(|word| sentence.contains(word))
}
