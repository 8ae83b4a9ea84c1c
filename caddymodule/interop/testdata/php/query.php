<?php
// The query, as PHP has read it.
echo json_encode($_GET);
