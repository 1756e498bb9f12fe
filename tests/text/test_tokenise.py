import pytest

from memgate.text.tokenise import index_terms, query_terms


def test_words_are_folded_and_stemmed_without_stop_words():
    assert index_terms("Don't run the Ｍigrations that weren't RUNNING") == ["run", "migrat", "run"]


@pytest.mark.parametrize(
    "query", ["src/api/getUser.ts", r"src\api\getUser.ts", "getUser.ts", "getuser", "get users", "api"]
)
def test_a_path_is_found_whole_and_by_its_parts(query):
    assert set(query_terms(query)) <= set(index_terms("See src/api/getUser.ts."))
    assert query_terms(query)


def test_language_names_keep_their_signs():
    assert {"c++", "c#"} <= set(index_terms("C++ and C#"))


def test_chinese_is_indexed_by_bigrams_and_characters_and_queried_by_bigrams():
    assert index_terms("用pnpm安装。") == ["用", "pnpm", "安装", "安", "装"]
    assert query_terms("安装依赖") == ["安装", "装依", "依赖"]
    assert query_terms("锁") == ["锁"]


def test_queries_drop_repeats_and_blobs():
    assert query_terms("cache caches " + "x" * 3000) == ["cach"]
