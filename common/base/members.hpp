#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <optional>
#include <vector>

// What generic code needs to know about a struct that is listed with BOOST_DESCRIBE_STRUCT.
namespace gcipu {

template <typename T>
concept Described = boost::describe::has_describe_members<T>::value;

/// A list of types, one for each member, with `name` and `pointer`. A base's members come first.
template <Described T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public |
                                                         boost::describe::mod_inherited>;

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <typename T>
concept Vector = std::same_as<T, std::vector<typename T::value_type>>;

}  // namespace gcipu
