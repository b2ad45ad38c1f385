#include "daemon/dashboard/files.h"

#define TYPE_html "text/html; charset=utf-8"
#define TYPE_css "text/css; charset=utf-8"
#define TYPE_js "text/javascript; charset=utf-8"
#define TYPE_svg "image/svg+xml"
#define PAGE_FILE(path, extension, bytes) {path, TYPE_##extension, {bytes, sizeof(bytes) - 1}},

static const struct dashboard_file files[] = {
#include "dashboard_files.inc"
};

const struct dashboard_file *dashboard_find(const char *path)
{
    if (strcmp(path, "/") == 0)
        path = "/index.html";
    for (size_t at = 0; at < sizeof files / sizeof *files; at++)
        if (strcmp(path, files[at].path) == 0)
            return &files[at];
    return NULL;
}
