"""Recognises directory names that are not classes: splits, unlabelled files, and inputs beside annotations."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

# Chinese, Japanese and Korean have no word boundaries here, so their patterns match anywhere in a name.
SPLIT_PATTERNS = {
    "train": ("train(?:ing)?", "训练|訓練|学習|トレーニング|훈련|학습|트레이닝"),
    "val": ("val|valid|validation|dev", "验证|驗證|検証|バリデーション|검증|开发集|開發集"),
    "test": ("test(?:ing)?", "测试|測試|テスト|評価|테스트|시험|평가"),
}
GENERIC_WORD = "(?:data)?sets?|data|images?|imgs?|photos?|files?|split"
GENERIC_CJK_WORD = "数据|數據|資料|样本|樣本|图片|圖片|图像|集|用|データ|セット|画像|데이터|세트|셋|이미지|용"
AUXILIARY_WORD = re.compile("unlabell?ed|unsup|pred|predict(ions?)?|inference|samples?|extras?|预测|預測|予測|예측")
INPUT_NAME = re.compile("(jpeg|png)?images?|imgs?|photos?|inputs?|frames|rgb|texts?|图像|图片|圖片|画像|이미지")
ANNOTATION_NAME = re.compile(
    "(seg)?masks?|labels?|annotations?|gt|groundtruths?|segmentations?(class|object)?|trimaps?|targets?"
    "|掩码|掩膜|标签|標籤|标注|標註|マスク|ラベル|마스크|라벨"
)


class SplitName(NamedTuple):
    """`qualifier` is the rest of the name without generic words: "" in training_set, "station" in train_station."""

    split: str | None
    qualifier: str


def parse_split_name(name: str) -> SplitName:
    text = _normalize_name(name)
    for split, (word, cjk_word) in SPLIT_PATTERNS.items():
        remainder, match_count = re.subn(rf"\b(?:{word})(?:{GENERIC_WORD})?\b|{cjk_word}", " ", text)
        if match_count:
            return SplitName(
                split, "".join(re.sub(rf"\b(?:{GENERIC_WORD})\b|{GENERIC_CJK_WORD}", "", remainder).split())
            )
    return SplitName(None, text)


def is_auxiliary_name(name: str) -> bool:
    """Return whether the name is usual for unlabelled files beside a training split."""
    return any(AUXILIARY_WORD.fullmatch(word.removesuffix("集")) for word in _normalize_name(name).split())


def find_split_names(names: list[str]) -> list[str]:
    """Return the names that differ from another only in their split, unless they are a few among many classes."""
    parsed_names = {name: parse_split_name(name) for name in names}
    splits_by_qualifier = defaultdict(set)
    for split, qualifier in parsed_names.values():
        if split:
            splits_by_qualifier[qualifier].add(split)
    matches = {
        name: split
        for name, (split, qualifier) in parsed_names.items()
        if split and len(splits_by_qualifier[qualifier]) > 1
    }
    other_count = sum(name not in matches and not is_auxiliary_name(name) for name in names)
    is_majority = "train" in matches.values() and len(matches) > other_count
    return list(matches) if is_majority or not other_count else []


def find_annotation_pair(names: list[str]) -> tuple[str, str] | None:
    """Return names such as images and masks, unless they are a few among many classes."""
    words = {name: re.sub(r"\b(train|val|test)\b| ", "", _normalize_name(name)) for name in names}
    input_names = [name for name in names if INPUT_NAME.fullmatch(words[name])]
    annotation_names = [name for name in names if ANNOTATION_NAME.fullmatch(words[name])]
    if input_names and annotation_names and 2 * (len(input_names) + len(annotation_names)) > len(names):
        return input_names[0], annotation_names[0]
    return None


def _normalize_name(name: str) -> str:
    """Return the lower-case words, separated by spaces, without digits or punctuation."""
    return " ".join(re.findall(r"[a-z]+|[^\W\d_a-z]+", unicodedata.normalize("NFKC", name).lower()))
