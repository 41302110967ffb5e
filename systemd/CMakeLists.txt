# What is installed, and the Debian package of it.

set(name ${PROJECT_NAME})
set(made ${CMAKE_CURRENT_BINARY_DIR})

file(READ sandbox.conf sandbox)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sandbox.conf)
foreach(unit ${name}.service ${name}-wait-online.service)
  configure_file(${unit}.in ${unit} @ONLY)
  install(FILES ${made}/${unit} DESTINATION lib/systemd/system)
endforeach()

# Installs what a command prints as `path`.
function(install_output path source)
  cmake_path(GET path FILENAME file)
  cmake_path(GET path PARENT_PATH folder)
  add_custom_command(OUTPUT ${file}.made COMMAND ${ARGN} > ${file}.made DEPENDS ${source})
  add_custom_target(make-${file} ALL DEPENDS ${file}.made)
  add_dependencies(installed-files make-${file})
  install(FILES ${made}/${file}.made DESTINATION share/${folder} RENAME ${file})
endfunction()

add_custom_target(installed-files)
add_dependencies(installed-files programs)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
install_output(man/man1/gcctl.1.gz gcctl-reference gcctl-reference man | gzip -9n)
install_output(bash-completion/completions/gcctl gcctl-reference gcctl-reference bash)
install_output(zsh/vendor-completions/_gcctl gcctl-reference gcctl-reference zsh)
install_output(man/man1/rack_tool.1.gz rack_tool.1 gzip -9nc ${here}/rack_tool.1)
foreach(page direct-attach-setup.8 gc-ipu-networkd.8)
  install_output(man/man8/${page}.gz ${page} gzip -9nc ${here}/${page})
endforeach()
install_output(doc/${name}/changelog.gz debian/changelog gzip -9nc ${here}/debian/changelog)

install(TARGETS gcctl rack_tool DESTINATION bin)
install(TARGETS gcctl-doctor DESTINATION libexec/${name})
install(PROGRAMS ../ctl/release/launcher.py DESTINATION libexec/${name} RENAME release-launcher)
install(TARGETS direct-attach-setup gc-ipu-networkd DESTINATION sbin)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME ${name}.conf)
install(FILES io.gcipu.Network1.conf DESTINATION share/dbus-1/system.d)
install(DIRECTORY ../conf/ DESTINATION share/${name})
install(DIRECTORY ../docs DESTINATION share/doc/${name})
install(FILES ../README.md debian/copyright DESTINATION share/doc/${name})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "gc-ipu-network maintainers <maintainers@gc-ipu-network.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "host networking for Direct Attach IPU-POD systems")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A daemon that addresses the IPU-Machines cabled to this host, works out which
parts make up each machine, and forwards their web ports, with the gcctl tool.
It is independent of Graphcore.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd | systemd-sysusers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "default-dbus-system-bus | dbus-system-bus, openssh-client, python3, python3-venv")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script preinst postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/debian/${script})
endforeach()
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
include(CPack)
