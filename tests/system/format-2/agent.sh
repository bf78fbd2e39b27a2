case $(cat) in
  "This is a heartbeat planning request"*)
    echo planned >> calls
    echo '{"parts": [{"lines": "1", "role": "check", "id": "alarms", "probe": "cat alarms.txt"}]}' ;;
  *"pump stopped"*) echo "The pump has stopped." ;;
  *) echo HEARTBEAT_OK ;;
esac
