#pragma once

#include "daemon/webhook/signer.h"

#define DEFAULT_SECRET_NAME "webhook-secret"

/* Add the file's secrets, one to a line. A file with none is refused. */
bool secret_file_read(const char *path, struct signer *signer, struct error *err);

/* The same for the file in the data folder, which is made first if it is not there. */
bool secret_file_read_default(const char *data_folder, struct signer *signer, struct error *err);
