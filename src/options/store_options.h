#pragma once

#include "options/options.h"

/// How to connect to object stores.
namespace lochan::option {

using enum OptionType;
using enum OptionScope;

// S3.
inline constexpr OptionInfo kS3Endpoint{
    "s3.endpoint", kText, kConnection, "",
    "The store's URL. If unset: `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, or Amazon's."};
inline constexpr OptionInfo kS3Region{
    "s3.region", kText, kConnection, "",
    "The region to try first. If unset: `AWS_REGION`, the AWS profile's, or `us-east-1`."};
inline constexpr OptionInfo kS3AccessKey{
    .key = "s3.access-key",
    .type = kSecret,
    .scope = kConnection,
    .help = "The access key id. If unset, the AWS credential chain is used.",
    .aliases = {"s3.access.key"}};
inline constexpr OptionInfo kS3SecretKey{.key = "s3.secret-key",
                                         .type = kSecret,
                                         .scope = kConnection,
                                         .help = "The secret access key.",
                                         .aliases = {"s3.secret.key"}};
inline constexpr OptionInfo kS3SessionToken{.key = "s3.session.token",
                                            .type = kSecret,
                                            .scope = kConnection,
                                            .help = "The token of temporary credentials.",
                                            .aliases = {"s3.session-token"}};
inline constexpr OptionInfo kS3PathStyle{
    .key = "s3.path-style-access",
    .type = kBoolean,
    .scope = kConnection,
    .help = "Put the bucket in the path, not the host name. If unset: only for an IP address or `localhost`.",
    .aliases = {"s3.path.style.access"}};
inline constexpr OptionInfo kS3Profile{
    .key = "s3.profile",
    .type = kText,
    .scope = kConnection,
    .help = "The profile in the AWS configuration files to take credentials from. If unset: `AWS_PROFILE`."};
inline constexpr OptionInfo kS3Role{.key = "s3.role-arn",
                                    .type = kText,
                                    .scope = kConnection,
                                    .help = "A role to assume with the credentials that are found."};
inline constexpr OptionInfo kS3ExternalId{.key = "s3.role-external-id",
                                          .type = kSecret,
                                          .scope = kConnection,
                                          .help = "The external id that this role demands."};
inline constexpr OptionInfo kS3Encryption{
    .key = "s3.sse.type",
    .type = kChoice,
    .scope = kConnection,
    .help =
        "Server-side encryption: by S3's keys, by KMS, by KMS twice, or by a key of your own. If unset, the "
        "bucket's default applies.",
    .choices = "s3 kms dsse-kms custom"};
inline constexpr OptionInfo kS3EncryptionKey{
    .key = "s3.sse.key",
    .type = kSecret,
    .scope = kConnection,
    .help = "For `kms` and `dsse-kms`, the id or ARN of the key. For `custom`, 32 bytes in base64."};
inline constexpr OptionInfo kS3RequesterPays{
    .key = "s3.requester-pays",
    .type = kBoolean,
    .scope = kConnection,
    .default_value = "false",
    .help = "Agree to pay for requests to a bucket that demands it."};
inline constexpr OptionInfo kS3StorageClass{
    .key = "s3.storage-class",
    .type = kChoice,
    .scope = kConnection,
    .help =
        "The storage class of all new objects. Classes that must be restored before a read are not offered.",
    .choices = "standard reduced_redundancy standard_ia onezone_ia intelligent_tiering glacier_ir"};
inline constexpr OptionInfo kS3Acl{.key = "s3.acl",
                                   .type = kChoice,
                                   .scope = kConnection,
                                   .help = "The ACL of all new objects, for a bucket of another account.",
                                   .choices = "private bucket-owner-read bucket-owner-full-control"};

// OSS.
inline constexpr OptionInfo kOssEndpoint{"fs.oss.endpoint", kText, kConnection, "",
                                         "The endpoint for `oss://` paths: `oss-cn-hangzhou.aliyuncs.com`."};
inline constexpr OptionInfo kOssRegion{
    "fs.oss.region", kText, kConnection, "",
    "The region for `oss://` paths. If unset, it is read from the endpoint."};
inline constexpr OptionInfo kOssAccessKey{"fs.oss.accessKeyId", kSecret, kConnection, "",
                                          "The OSS access key id."};
inline constexpr OptionInfo kOssSecretKey{"fs.oss.accessKeySecret", kSecret, kConnection, "",
                                          "The OSS secret key."};
inline constexpr OptionInfo kOssSessionToken{"fs.oss.securityToken", kSecret, kConnection, "",
                                             "The token of temporary OSS credentials."};

// Azure.
inline constexpr OptionInfo kAzureAccount{
    .key = "azure.account-name",
    .type = kText,
    .scope = kConnection,
    .help =
        "The storage account of `az://` paths. If set, the key, the token and the endpoint below serve only "
        "that account. If unset: `AZURE_STORAGE_ACCOUNT`."};
inline constexpr OptionInfo kAzureKey{.key = "azure.account-key",
                                      .type = kSecret,
                                      .scope = kConnection,
                                      .help = "The account key. If unset: `AZURE_STORAGE_KEY`."};
inline constexpr OptionInfo kAzureSas{.key = "azure.sas-token",
                                      .type = kSecret,
                                      .scope = kConnection,
                                      .help =
                                          "A shared access signature. If unset: `AZURE_STORAGE_SAS_TOKEN`. "
                                          "Without a key or a token, Azure's default credentials are used."};
inline constexpr OptionInfo kAzureEndpoint{
    .key = "azure.endpoint",
    .type = kText,
    .scope = kConnection,
    .help = "The URL of the account's Blob service, as for an emulator or a private endpoint."};
inline constexpr OptionInfo kAzureConnection{
    .key = "azure.connection-string",
    .type = kSecret,
    .scope = kConnection,
    .help = "The four settings above in one. If none is set: `AZURE_STORAGE_CONNECTION_STRING`."};

// Google Cloud Storage.
inline constexpr OptionInfo kGcsEndpoint{
    .key = "gcs.endpoint",
    .type = kText,
    .scope = kConnection,
    .help = "The store's URL. If unset: `STORAGE_EMULATOR_HOST`, or Google's."};
inline constexpr OptionInfo kGcsCredentials{
    .key = "gcs.credentials-file",
    .type = kText,
    .scope = kConnection,
    .help = "A service account's key file. If unset, Google's default credentials are used."};
inline constexpr OptionInfo kGcsAccessKey{.key = "gcs.hmac-access-id",
                                          .type = kSecret,
                                          .scope = kConnection,
                                          .help = "The access id of an HMAC key, to use instead."};
inline constexpr OptionInfo kGcsSecretKey{
    .key = "gcs.hmac-secret", .type = kSecret, .scope = kConnection, .help = "The secret of that key."};
inline constexpr OptionInfo kGcsUserProject{
    .key = "gcs.user-project",
    .type = kText,
    .scope = kConnection,
    .help = "The project that pays for requests to a bucket that demands it."};

// All stores.
inline constexpr OptionInfo kMaxAttempts{"storage.max-attempts",
                                         kInteger,
                                         kConnection,
                                         "8",
                                         "How often a request is tried when the store fails or is busy.",
                                         1,
                                         100};
inline constexpr OptionInfo kRequestTimeout{"storage.request-timeout",
                                            kDuration,
                                            kConnection,
                                            "60 s",
                                            "How long a request may move less than 1 KiB a second.",
                                            1000};

inline constexpr std::array kStoreOptions = {
    &kS3Endpoint,      &kS3Region,       &kS3AccessKey,  &kS3SecretKey,  &kS3SessionToken,  &kS3PathStyle,
    &kS3Profile,       &kS3Role,         &kS3ExternalId, &kS3Encryption, &kS3EncryptionKey, &kS3RequesterPays,
    &kS3StorageClass,  &kS3Acl,          &kOssEndpoint,  &kOssRegion,    &kOssAccessKey,    &kOssSecretKey,
    &kOssSessionToken, &kAzureAccount,   &kAzureKey,     &kAzureSas,     &kAzureEndpoint,   &kAzureConnection,
    &kGcsEndpoint,     &kGcsCredentials, &kGcsAccessKey, &kGcsSecretKey, &kGcsUserProject,  &kMaxAttempts,
    &kRequestTimeout};

}  // namespace lochan::option
