#include "tests/docs/conversation.h"
#include "tests/support/suite.h"

static const char *const pages[] = {"README.md", "docs/recipes.md", "docs/history.md"};

START_TEST(the_conversations_on_a_page_really_happen)
{
    ck_assert_msg(run_conversations(pages[_i]) > 0, "%s has no conversation", pages[_i]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_conversations_on_a_page_really_happen, 0,
                        sizeof pages / sizeof pages[0]);
}
