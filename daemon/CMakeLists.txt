folder_library(plan plan common host)
folder_library(dhcp dhcp plan)
folder_library(pod pod common)
