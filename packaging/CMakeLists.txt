# The native .deb, or with GCIPU_PORTABLE the .deb and .rpm for every host.

set(made ${CMAKE_CURRENT_BINARY_DIR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "gc-ipu-network maintainers <maintainers@gc-ipu-network.invalid>")
set(CPACK_PACKAGE_VENDOR "The gc-ipu-network project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "host networking for Graphcore IPU-POD systems")
set(description
    "A daemon that addresses the IPU-Machines cabled to this host, works out which
parts make up each machine, and forwards their web ports, with the gcctl tool.
It is independent of Graphcore.")

set(CPACK_DEBIAN_PACKAGE_DESCRIPTION ${description})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "default-dbus-system-bus | dbus-system-bus | dbus, openssh-client, python3, python3-venv")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cockpit-system, cockpit-ws")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script preinst postinst prerm postrm)
  configure_file(maintainer-script.in ${script} @ONLY)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${made}/${script})
endforeach()

if(NOT GCIPU_PORTABLE)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
else()
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    ${CMAKE_CURRENT_SOURCE_DIR}/portable/bundle.py ${GCIPU_TOOLCHAIN}
    \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX})")
  list(APPEND CPACK_GENERATOR RPM)

  # The script checks the host's age, since it can say more than a failed dependency does.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, passwd")
  set(CPACK_DEBIAN_PACKAGE_VERSION ${PROJECT_VERSION}+portable)
  set(CPACK_DEBIAN_COMPRESSION_TYPE xz)

  set(CPACK_RPM_PACKAGE_DESCRIPTION ${description})
  set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
  set(CPACK_RPM_PACKAGE_LICENSE "Apache-2.0, and those in bundled/README")
  set(CPACK_RPM_PACKAGE_GROUP "System Environment/Daemons")
  set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
  set(CPACK_PACKAGE_RELOCATABLE OFF)
  # Our private libraries must not be offered to other packages.
  set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
  set(CPACK_RPM_PACKAGE_REQUIRES_POST /usr/sbin/useradd)
  # CentOS 7 cannot read zstd.
  set(CPACK_RPM_COMPRESSION_TYPE xz)
  set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none\n%define __os_install_post %{nil}
%define _buildhost localhost")
  # The host's own packages own these.
  foreach(folder bash-completion bash-completion/completions cockpit dbus-1 dbus-1/system.d man man/man1
                 man/man8 zsh zsh/vendor-completions)
    list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/share/${folder})
  endforeach()
  list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/libexec /usr/sbin)
  foreach(script PRE_INSTALL POST_INSTALL PRE_UNINSTALL POST_UNINSTALL)
    configure_file(maintainer-script.in ${script} @ONLY)
    set(CPACK_RPM_${script}_SCRIPT_FILE ${made}/${script})
  endforeach()
endif()
include(CPack)
