#pragma once

#include "daemon/service/service.h"
#include "daemon/service/setup.h"

/* One engine, with its journal in the data folder. NULL, with the cause, on failure. */
struct service *single_create(const struct service_setup *setup, struct error *err);
