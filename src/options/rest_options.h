#pragma once

#include "options/option_list.h"

/// The options of the clients of REST catalogs and of Glue.
namespace lochan::option {

inline constexpr OptionInfo kToken{"token", kSecret, kConnection, "",
                                   "The bearer token for a REST catalog. If unset, `LOCHAN_TOKEN` is used."};
inline constexpr OptionInfo kTokenProvider{
    .key = "token.provider",
    .type = kChoice,
    .scope = kConnection,
    .default_value = "bear",
    .help =
        "How requests to a REST catalog are authenticated: with `token`, or signed for Alibaba Cloud DLF.",
    .choices = "bear bearer dlf"};
inline constexpr OptionInfo kHeader{"header.*", kSecret, kConnection, "",
                                    "A header to send to a REST catalog. `*` stands for its name."};
inline constexpr OptionInfo kRestPrefix{"prefix", kText, kConnection, "",
                                        "What follows `/v1/` in a REST catalog's paths. If unset, it says."};
inline constexpr OptionInfo kDataToken{
    "data-token.enabled", kBoolean, kConnection, "",
    "Whether a table's files are reached with credentials from the REST catalog. If unset, it says."};
inline constexpr OptionInfo kRestCaFile{
    "rest.ca-file", kText, kConnection, "",
    "A PEM file of the authorities to trust for an `https://` catalog. If unset, the usual ones."};
inline constexpr OptionInfo kRestPlainHttp{
    "rest.allow-plain-http", kBoolean, kConnection, "false",
    "Let tokens and credentials travel over `http://` to a host other than this one."};
inline constexpr OptionInfo kRestTimeout{"rest.request-timeout",
                                         kDuration,
                                         kConnection,
                                         "3 min",
                                         "How long one request to a REST catalog or to Glue may take.",
                                         1000};
inline constexpr OptionInfo kRestAttempts{
    "rest.max-attempts",
    kInteger,
    kConnection,
    "8",
    "How often a request to a REST catalog or to Glue is tried, if it is safe to repeat.",
    1,
    100};

inline constexpr OptionInfo kCredential{
    "credential", kSecret, kConnection, "",
    "`CLIENT_ID:SECRET`, for which an Iceberg REST catalog's OAuth2 server gives tokens."};
inline constexpr OptionInfo kOAuthServer{
    "oauth2-server-uri", kText, kConnection, "",
    "Where `credential` is sent. If unset, `v1/oauth/tokens` at the catalog's address."};
inline constexpr OptionInfo kOAuthScope{"scope", kText, kConnection, "catalog", "The scope of those tokens."};
inline constexpr OptionInfo kOAuthAudience{"audience", kText, kConnection, "",
                                           "Their audience, for an OAuth2 server that needs one."};
inline constexpr OptionInfo kOAuthResource{"resource", kText, kConnection, "",
                                           "Their resource, for an OAuth2 server that needs one."};
inline constexpr OptionInfo kSigV4{"rest.sigv4-enabled", kBoolean, kConnection, "false",
                                   "Sign the requests to an Iceberg REST catalog with AWS credentials."};
inline constexpr OptionInfo kSigningName{"rest.signing-name", kText, kConnection, "execute-api",
                                         "The AWS service to sign them for, such as `glue`."};
inline constexpr OptionInfo kSigningRegion{.key = "rest.signing-region",
                                           .type = kText,
                                           .scope = kConnection,
                                           .help =
                                               "The region of Glue, or of a catalog that takes signed "
                                               "requests. If unset: `AWS_REGION`, or the AWS profile's.",
                                           .aliases = {"glue.region"}};
inline constexpr OptionInfo kSigningAccessKey{
    .key = "rest.access-key-id",
    .type = kSecret,
    .scope = kConnection,
    .help = "The access key id for such a catalog. If unset, the AWS credential chain is used.",
    .aliases = {"glue.access-key-id"}};
inline constexpr OptionInfo kSigningSecretKey{.key = "rest.secret-access-key",
                                              .type = kSecret,
                                              .scope = kConnection,
                                              .help = "Its secret access key.",
                                              .aliases = {"glue.secret-access-key"}};
inline constexpr OptionInfo kSigningSessionToken{.key = "rest.session-token",
                                                 .type = kSecret,
                                                 .scope = kConnection,
                                                 .help = "The token, if those credentials are temporary.",
                                                 .aliases = {"glue.session-token"}};
inline constexpr OptionInfo kGlueEndpoint{
    "glue.endpoint", kText, kConnection, "",
    "Glue's URL. If unset: `AWS_ENDPOINT_URL_GLUE`, `AWS_ENDPOINT_URL`, or Amazon's."};
inline constexpr OptionInfo kGlueId{"glue.id", kText, kConnection, "",
                                    "The AWS account whose Glue catalog is meant. If unset, your own."};

inline constexpr OptionInfo kDlfAccessKey{"dlf.access-key-id", kSecret, kConnection, "",
                                          "DLF's access key id."};
inline constexpr OptionInfo kDlfSecretKey{"dlf.access-key-secret", kSecret, kConnection, "",
                                          "DLF's secret key."};
inline constexpr OptionInfo kDlfSessionToken{"dlf.security-token", kSecret, kConnection, "",
                                             "The token of temporary DLF credentials."};
inline constexpr OptionInfo kDlfTokenPath{"dlf.token-path", kText, kConnection, "",
                                          "A JSON file with `AccessKeyId`, `AccessKeySecret` and perhaps "
                                          "`SecurityToken`. It is read for each request."};
inline constexpr OptionInfo kDlfRegion{"dlf.region", kText, kConnection, "",
                                       "DLF's region. If unset, it is read from the catalog's address."};
inline constexpr OptionInfo kDlfAlgorithm{
    .key = "dlf.signing-algorithm",
    .type = kChoice,
    .scope = kConnection,
    .help = "If unset, `openapi` for a host name with `dlfnext`, and else `default`.",
    .choices = "default openapi"};
inline constexpr OptionInfo kDlfOssEndpoint{
    "dlf.oss-endpoint", kText, kConnection, "",
    "Replaces the OSS endpoint that comes with a table's credentials."};

inline constexpr std::array kRestOptions = {
    &kToken,        &kTokenProvider, &kHeader,           &kRestPrefix,       &kDataToken,
    &kRestCaFile,   &kRestPlainHttp, &kRestTimeout,      &kRestAttempts,     &kCredential,
    &kOAuthServer,  &kOAuthScope,    &kOAuthAudience,    &kOAuthResource,    &kSigV4,
    &kSigningName,  &kSigningRegion, &kSigningAccessKey, &kSigningSecretKey, &kSigningSessionToken,
    &kGlueEndpoint, &kGlueId,        &kDlfAccessKey,     &kDlfSecretKey,     &kDlfSessionToken,
    &kDlfTokenPath, &kDlfRegion,     &kDlfAlgorithm,     &kDlfOssEndpoint};

}  // namespace lochan::option
