#pragma once

#include "session/session.h"

namespace lochan {

/// Refuses a key that a user cannot give in TBLPROPERTIES.
void CheckTableProperty(std::string_view key);

/// What CREATE TABLE would store, checked.
Options OptionsOf(const statement::CreateTable& create);
TableSchema SchemaOf(const Context& context, const statement::CreateTable& create, std::vector<Field> columns,
                     Options options);

}  // namespace lochan
