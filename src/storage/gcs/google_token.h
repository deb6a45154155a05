#pragma once

#include "storage/renewed.h"

namespace lochan {

using GoogleToken = Renewed<std::string>;

/// OAuth access tokens for Cloud Storage, from `file` or else from Google's default credentials: the file
/// that GOOGLE_APPLICATION_CREDENTIALS names, that of `gcloud auth application-default login`, or the
/// machine's service account. The token is empty if there is none of these. `asks_machine` is false for an
/// emulator.
std::shared_ptr<GoogleToken> FindGoogleToken(std::string file, bool asks_machine, const Context& context);

}  // namespace lochan
