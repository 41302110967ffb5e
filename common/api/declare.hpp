#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/operators.hpp>

// The macros that put a struct on the wire. Each lists the struct's members in their order on the
// wire, where a member's name is its key and std::optional means that it may be null.
namespace gcipu::api {

// Records compare member by member.
using boost::describe::operators::operator==;  // NOLINT(misc-unused-using-decls)

enum class Access {
  /// Anyone may call the method.
  read,
  /// Only root and the admins' group may call it.
  change,
  /// Anyone may call it, and events follow its first reply.
  stream,
};

/// What introspection says about a record or a method.
struct Declaration {
  const char* name = nullptr;
  const char* doc = nullptr;
  /// Introspection lists records and methods in the order of their lines.
  int line = 0;
  Access access = Access::read;
};

constexpr Declaration declaration_of(const void* /*unnamed*/) { return {}; }

}  // namespace gcipu::api

/// A struct with no name on the wire, such as a reply.
#define API_FIELDS(Type, ...) BOOST_DESCRIBE_STRUCT(Type, (), (__VA_ARGS__))

#define API_NAME(Type, access, doc)                                                  \
  [[maybe_unused]] constexpr ::gcipu::api::Declaration declaration_of(const Type*) { \
    return {#Type, doc, __LINE__, ::gcipu::api::Access::access};                     \
  }

/// A struct that introspection shows as a named type.
#define API_RECORD(Type, doc, ...) API_FIELDS(Type, __VA_ARGS__) API_NAME(Type, read, doc)

/// A method. The struct's members are its parameters, and `Type::Reply` is its reply.
#define API_METHOD(Type, access, doc, ...) API_FIELDS(Type, __VA_ARGS__) API_NAME(Type, access, doc)
