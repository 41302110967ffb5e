# Nothing in this library touches a socket, a file or a clock.
folder_library(model "dhcp;plan;model;model/commands;model/links;model/machines;model/probes;model/watch" common host OpenSSL::Crypto)

folder_library(adapters "clients;forward;history;net;runtime;store" model asio)
target_link_libraries(adapters PRIVATE PkgConfig::libsystemd)
folder_library(front_ends "bus;control;driver;methods;metrics" adapters bus)

add_executable(gc-ipu-networkd check.cpp main.cpp run.cpp)
target_link_libraries(gc-ipu-networkd PRIVATE front_ends CLI11::CLI11)
