import pytest

from memgate.errors import Invalid
from memgate.text.decode import decode

MIXED = "- Use pnpm\n- 修改支付模块之前先跑回归测试\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            (MIXED, name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk")
        ),
        ("- 用 pnpm\n", "gbk"),
        ("- Don’t touch the café menu — it’s naïve\n", "cp1252"),
        ("- Größe und Änderungen prüfen\n", "cp1252"),
        ("- 修改資料庫之前，請先執行所有的測試，並且確認沒有錯誤。\n", "big5"),
        ("- コミットの前に必ずテストを実行してください。\n", "cp932"),
        ("- 커밋하기 전에 반드시 모든 테스트를 실행하고 결과를 확인하세요.\n", "cp949"),
        ("- Всегда запускайте тесты перед тем, как отправить изменения.\n", "cp1251"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(text, encoding, newline):
    assert decode(text.replace("\n", newline).encode(encoding)) == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04rest", "Office document"),
        (bytes(range(256)) * 4, "binary data"),
        (MIXED.encode() + b"- cut \xe4\xb8", "UTF-8, but line 3"),
        (MIXED.encode("utf-16")[:-1], "UTF-16, but line 2"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, cause):
    with pytest.raises(Invalid, match=cause):
        decode(data)
