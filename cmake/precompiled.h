// Headers that nearly every file needs, compiled once.
#include <arrow/api.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <format>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <span>
#include <thread>
#include <variant>

#include <nlohmann/json.hpp>
