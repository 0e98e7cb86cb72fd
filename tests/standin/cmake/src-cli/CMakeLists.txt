add_executable(darknetcli main.cpp $<TARGET_OBJECTS:darknetobjlib>)
set_target_properties(darknetcli PROPERTIES OUTPUT_NAME darknet)
