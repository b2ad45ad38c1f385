/* The address policy and the reading of URLs, as pure functions. Nothing here opens a socket. */

#include "daemon/webhook/url.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <stdio.h>

static const struct address_policy public_only;

static bool permits(const struct address_policy *policy, const char *string, struct error *err)
{
    struct address address;
    require(address_parse(string, &address), "%s is not an address", string);
    return address_check(policy, address, err);
}

static bool range_permits(const char *cidr, const char *address)
{
    struct address_range range;
    struct error err;
    require(address_range_parse(cidr, &range), "%s is not a range", cidr);
    return permits(&(struct address_policy){&range, 1}, address, &err);
}

/* Each range, with addresses at its two ends. */
static const char *const closed[][3] = {
    {"0.0.0.0/8", "0.0.0.0", "0.255.255.255"},
    {"10.0.0.0/8", "10.0.0.0", "10.255.255.255"},
    {"100.64.0.0/10", "100.64.0.0", "100.127.255.255"},
    {"127.0.0.0/8", "127.0.0.0", "127.255.255.255"},
    {"168.63.129.16/32", "168.63.129.16", "168.63.129.16"},
    {"169.254.0.0/16", "169.254.0.0", "169.254.255.255"},
    {"172.16.0.0/12", "172.16.0.0", "172.31.255.255"},
    {"192.0.0.0/24", "192.0.0.0", "192.0.0.255"},
    {"192.0.2.0/24", "192.0.2.0", "192.0.2.255"},
    {"192.88.99.0/24", "192.88.99.0", "192.88.99.255"},
    {"192.168.0.0/16", "192.168.0.0", "192.168.255.255"},
    {"198.18.0.0/15", "198.18.0.0", "198.19.255.255"},
    {"198.51.100.0/24", "198.51.100.0", "198.51.100.255"},
    {"203.0.113.0/24", "203.0.113.0", "203.0.113.255"},
    {"224.0.0.0/4", "224.0.0.0", "239.255.255.255"},
    {"240.0.0.0/4", "240.0.0.0", "255.255.255.255"},
    {"::/128", "::", "0:0:0:0:0:0:0:0"},
    {"::1/128", "::1", "0::0:1"},
    {"::/3", "::2", "1fff:ffff::"},
    {"::/3", "::127.0.0.1", "::ffff:0:10.0.0.1"},
    {"64:ff9b:1::/48", "64:ff9b:1::", "64:ff9b:1:ffff::"},
    {"2001::/23", "2001::", "2001:1ff:ffff::"},
    {"2001:db8::/32", "2001:db8::", "2001:db8:ffff::"},
    {"3fff::/20", "3fff::", "3fff:fff::"},
    {"4000::/2", "4000::", "7fff::"},
    {"8000::/1", "8000::", "fbff::"},
    {"fc00::/7", "fc00::", "fdff::"},
    {"fe80::/10", "fe80::", "febf::"},
    {"fec0::/10", "fec0::", "feff::"},
    {"ff00::/8", "ff00::", "ffff::"},
    {"10.0.0.0/8", "::ffff:10.0.0.0", "::ffff:aff:ffff"},
    {"10.0.0.0/8", "64:ff9b::10.0.0.0", "64:ff9b::aff:ffff"},
    {"10.0.0.0/8", "2002:a00::", "2002:aff:ffff:ffff::1"},
};

START_TEST(a_special_address_is_refused_with_the_range_that_permits_it)
{
    for (size_t i = 0; i < G_N_ELEMENTS(closed); i++) {
        char hint[64];
        snprintf(hint, sizeof hint, "* --webhook-allow %s*", closed[i][0]);
        for (size_t end = 1; end <= 2; end++) {
            struct error err;
            require(!permits(&public_only, closed[i][end], &err), "%s", closed[i][end]);
            ck_assert_int_eq(err.code, ERROR_DENIED);
            require_match(err.message, hint);
            require(range_permits(closed[i][0], closed[i][end]), "%s", closed[i][end]);
        }
    }
}

START_TEST(the_neighbours_of_special_ranges_are_public)
{
    const char *const *addresses = STRINGS(
        "1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "126.255.255.255",
        "128.0.0.0", "169.253.255.255", "169.255.0.0", "172.15.255.255", "172.32.0.0", "192.0.1.0",
        "192.0.3.0", "192.167.255.255", "192.169.0.0", "198.17.255.255", "198.20.0.0",
        "223.255.255.255", "2000::", "2001:200::", "2001:db9::", "3fff:1000::", "::ffff:11.0.0.0",
        "64:ff9b::11.0.0.0", "2002:b00::");
    struct error err;
    for (; *addresses; addresses++)
        require(permits(&public_only, *addresses, &err), "%s", err.message);
}

START_TEST(an_allowed_range_permits_no_more_than_itself)
{
    ck_assert(range_permits("10.1.2.3", "10.1.2.3"));
    ck_assert(!range_permits("10.1.2.3", "10.1.2.2"));
    ck_assert(range_permits("10.1.2.3/23", "10.1.3.255"));
    ck_assert(!range_permits("10.1.2.3/23", "10.1.4.0"));
    ck_assert(range_permits("::ffff:10.1.0.0/112", "10.1.2.3"));
    ck_assert(!range_permits("::ffff:10.1.0.0/112", "10.2.0.0"));
    ck_assert(range_permits("0.0.0.0/0", "127.0.0.1"));
    ck_assert(!range_permits("0.0.0.0/0", "::1"));
    ck_assert(!range_permits("::/0", "::ffff:127.0.0.1"));

    struct address_range range;
    for (const char *const *bad = STRINGS(
             "", "/8", "10/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-0", "10.0.0.0/8x",
             "10.0.0.0/4294967304", "010.0.0.0/8", "::/129", "::ffff:10.0.0.0/8", "localhost");
         *bad; bad++)
        require(!address_range_parse(*bad, &range), "%s", *bad);
}

START_TEST(every_spelling_of_loopback_is_refused)
{
    for (const char *const *host = STRINGS(
             "127.0.0.1", "127.1", "2130706433", "0x7f000001", "0X7F.1", "0177.0.0.1", "127.0.0.1.",
             "127.1.", "%31%32%37.0.0.1", "0", "[::1]", "[0:0::1]:80", "[::1%25lo]",
             "[::FFFF:7f00:1]", "[::ffff:127.0.0.1]", "localhost", "LocalHost.", "app.localhost",
             "example.org@127.0.0.1", "127.0.0.1#@example.org");
         *host; host++) {
        char url[64];
        char origin[ORIGIN_BYTES_MAX];
        struct error err;
        snprintf(url, sizeof url, "http://%s/", *host);
        require(!url_check(text_of(url), &public_only, origin, &err), "%s", url);
        require(err.code == ERROR_DENIED, "%s: %s", url, err.message);
    }
}

START_TEST(a_url_gives_its_origin_and_is_shown_without_credentials)
{
    static const char *const urls[][3] = {
        {"http://example.org", "http://example.org:80", "http://example.org"},
        {"HTTPS://Example.ORG/a?b", "https://example.org:443", "HTTPS://Example.ORG/a?b"},
        {"https://me:p%40ss@example.org:8/a", "https://example.org:8", "https://example.org:8/a"},
        {"https://token@example.org/a@b", "https://example.org:443", "https://example.org/a@b"},
        {"http://:pass@[2000::1]/", "http://[2000::1]:80", "http://[2000::1]/"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(urls); i++) {
        char origin[ORIGIN_BYTES_MAX];
        struct error err;
        require(url_check(text_of(urls[i][0]), &public_only, origin, &err), "%s", err.message);
        ck_assert_str_eq(origin, urls[i][1]);

        struct buffer shown = {0};
        url_show(text_of(urls[i][0]), &shown);
        require(text_equal(buffer_text(&shown), text_of(urls[i][2])), "%.*s",
                TEXT_ARGS(buffer_text(&shown)));
        buffer_deinit(&shown);
    }
}

START_TEST(a_bad_url_is_refused_without_its_password)
{
    const struct {
        struct text url;
        const char *message;
    } urls[] = {
        {TEXT(""), "*start with http://*"},
        {TEXT("me:hunter2@example.org/hook"), "*start with http://*"},
        {TEXT("ftp://me:hunter2@example.org/"), "*start with http://*"},
        {TEXT("http://me:hunter2@"), "*cannot be read*"},
        {TEXT("http://me:hunter2@example.org:65536/"), "*cannot be read*"},
        {TEXT("http://example.org:0/"), "*port*"},
        {TEXT("http://example.org/a b"), "*cannot be read*"},
        {TEXT("http://example.org/a\r\nb"), "*cannot be read*"},
        {TEXT("http://example.org/\0b"), "*cannot be read*"},
        {TEXT("http://１２７.0.0.1/"), "*xn--*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(urls); i++) {
        char origin[ORIGIN_BYTES_MAX];
        struct error err;
        require(!url_check(urls[i].url, NULL, origin, &err), "%s", urls[i].url.data);
        require_match(err.message, urls[i].message);
        ck_assert_ptr_null(strstr(err.message, "hunter2"));
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_special_address_is_refused_with_the_range_that_permits_it);
    tcase_add_test(tests, the_neighbours_of_special_ranges_are_public);
    tcase_add_test(tests, an_allowed_range_permits_no_more_than_itself);
    tcase_add_test(tests, every_spelling_of_loopback_is_refused);
    tcase_add_test(tests, a_url_gives_its_origin_and_is_shown_without_credentials);
    tcase_add_test(tests, a_bad_url_is_refused_without_its_password);
}
